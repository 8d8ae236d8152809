//! Seeded changes to valid configurations. They draw on the catalog and on general kinds of mistake, and know
//! nothing of the rules.

mod files;
mod settings;
mod slips;

use anyhow::Result;
use fastrand::Rng;

use super::trial::Trial;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Subject {
    /// Flags, and the components' own config files
    #[default]
    Settings,
    /// The files that the API server's flags name
    Files,
}

/// Different trials, each one change away from a valid one, with the kind of that change.
pub fn mutants(subject: Subject, seed: u64, count: usize) -> Result<Vec<(&'static str, Trial)>> {
    let (mut rng, with_files) = (Rng::with_seed(seed), files::valid()?);
    let mut mutants: Vec<(&str, Trial)> = Vec::new();
    while mutants.len() < count {
        let drawn = match subject {
            Subject::Settings => settings::draw(&mut rng)?,
            Subject::Files => files::draw(&mut rng, &with_files)?,
        };
        mutants.extend(drawn.filter(|(_, mutant)| mutants.iter().all(|(_, known)| known != mutant)));
    }
    Ok(mutants)
}

/// One of the named choices, each as often as its weight says.
fn weighted<T: Copy>(rng: &mut Rng, choices: &[(&'static str, usize, T)]) -> (&'static str, T) {
    let all: Vec<_> =
        choices.iter().flat_map(|(name, weight, it)| std::iter::repeat_n((*name, *it), *weight)).collect();
    all[rng.usize(..all.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mutant_is_read_back_from_its_line() {
        for subject in [Subject::Settings, Subject::Files] {
            for (_, trial) in mutants(subject, 1, 60).unwrap() {
                let line = trial.to_string();
                assert!(!line.contains(['\n', '\t']), "{line}");
                assert_eq!(Trial::parse(&line).unwrap(), trial);
            }
        }
    }
}
