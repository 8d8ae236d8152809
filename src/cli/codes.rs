//! `burgee codes`

use serde_json::json;

use super::output::{self, CannotRun, Format, Outcome};
use crate::finding::{Code, MALFORMED, did_you_mean};
use crate::inputs;
use crate::plan;
use crate::report;
use crate::status;

/// List the finding codes, or say what one means
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee codes
  burgee codes unknown-flag")]
pub struct Args {
    code: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// These come from the nodes, so they have no line on which to accept them.
static OF_NODES: [&[&Code]; 5] =
    [plan::CODES, plan::upgrade::CODES, plan::boot::CODES, plan::defrag::CODES, status::CODES];

/// The codes of every stage, by name.
pub fn all_codes() -> Vec<&'static Code> {
    let mut codes = [
        &[&MALFORMED][..],
        &inputs::codes(),
        &Vec::from_iter(crate::check::codes()),
        crate::import::CODES,
        &OF_NODES.concat(),
        plan::RISKS,
        report::CODES,
    ]
    .concat();
    codes.sort_by_key(|code| code.name);
    codes
}

pub fn run(args: &Args) -> Outcome {
    let mut codes = all_codes();
    if let Some(name) = &args.code {
        let guess = did_you_mean(name, codes.iter().map(|code| code.name));
        codes.retain(|code| code.name.eq_ignore_ascii_case(name));
        if codes.is_empty() {
            let hint = guess.as_deref().unwrap_or("`burgee codes` lists them");
            return Err(CannotRun::new(format!("there is no finding code `{name}`")).hint(hint));
        }
    }
    let width = codes.iter().map(|code| code.name.len()).max().unwrap_or(0);
    let text = match args.code {
        Some(_) => describe(codes[0]),
        None => codes.iter().map(|code| format!("{:width$}  {}\n", code.name, code.summary)).collect(),
    };
    output::answer(args.format, &text, json!({"codes": codes}))
}

fn describe(code: &Code) -> String {
    let bold = anstyle::Style::new().bold();
    let way_out = match code.name {
        name if plan::RISKS.contains(&code) => format!("To accept it, give `--allow {name}`.\n"),
        _ if OF_NODES.concat().contains(&code) => String::new(),
        name => format!("To accept it, put `# burgee: ignore[{name}]` on or above the line.\n"),
    };
    format!(
        "{bold}{name}{bold:#}: {}\n\n{}\n\nExample:\n\n{}\n{way_out}",
        code.summary,
        textwrap::fill(code.details, 100),
        textwrap::indent(code.example, "    "),
        name = code.name,
    )
}
