//! Flag values, held against what the real programs did (`cargo xtask catalog-values`).

use burgee::catalog::help::printed_default;
use burgee::catalog::{Component, Flag, FlagType, Shape, go};
use proptest::prelude::*;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::facts;

#[derive(Debug, Deserialize)]
struct Trial {
    component: Component,
    flag: String,
    texts: Vec<String>,
    accepted: bool,
    printed: Option<String>,
}

fn trials() -> impl Iterator<Item = (Trial, &'static Flag)> {
    include_str!("../../fixtures/catalog/values.jsonl").lines().map(|line| {
        let trial: Trial = serde_json::from_str(line).unwrap();
        let version = if trial.component == Component::Etcd { "3.5" } else { "1.34" };
        let flag = facts(trial.component, version).flag(&trial.flag).unwrap();
        (trial, flag)
    })
}

fn read(flag: &Flag, texts: &[String]) -> Option<Json> {
    let values: Vec<Json> = texts.iter().map(|text| flag.parse(text).ok()).collect::<Option<_>>()?;
    values.into_iter().reduce(|earlier, later| flag.combine(earlier, later))
}

#[test]
fn takes_what_the_programs_take() {
    let wrong: Vec<_> = trials().filter(|(trial, flag)| read(flag, &trial.texts).is_some() != trial.accepted).collect();
    let wrong: Vec<_> = wrong.iter().map(|(trial, _)| format!("{}={}", trial.flag, trial.texts.join(" "))).collect();
    // Some flags take leading zeros in an address, so burgee lets them pass in all.
    assert_eq!(wrong, ["bind-address=010.0.0.1"]);
}

#[test]
fn gets_the_values_that_the_programs_log() {
    use FlagType::*;
    let mut compared = 0;
    for (trial, flag) in trials().filter(|(trial, _)| trial.accepted) {
        let (Some(printed), Some(value)) = (&trial.printed, read(flag, &trial.texts)) else { continue };
        let joined = |separator| flag.to_args(&value).join(separator);
        match flag.kind {
            // These are logged in a form of their own.
            Ip | IpPort | PortRange | ComponentGates => continue,
            // etcd logs its default in place of no URLs.
            Urls if value == json!([]) => continue,
            Quantity => assert_eq!(go::parse_quantity(&joined("")), go::parse_quantity(printed), "{trial:?}"),
            CertKeys => assert_eq!(format!("[{}]", joined(";")), *printed, "{trial:?}"),
            Taints | MemoryReservations => {
                let mark = if flag.kind == Taints { "No" } else { "memory" };
                assert_eq!(joined("").matches(mark).count(), printed.matches(mark).count(), "{trial:?}");
            }
            RepeatedMap => assert_eq!(joined(","), *printed, "{trial:?}"),
            kind => assert_eq!(flag.canonical(&value), flag.canonical(&printed_default(kind, printed)), "{trial:?}"),
        }
        compared += 1;
    }
    assert!(compared > 60, "only {compared} values were logged");
}

#[test]
fn every_type_of_the_newest_binaries_has_a_trial() {
    let tried: Vec<FlagType> = trials().map(|(_, flag)| flag.kind).collect();
    for component in Component::ALL {
        for flag in &facts(component, if component == Component::Etcd { "3.5" } else { "1.34" }).flags {
            assert!(tried.contains(&flag.kind), "no trial has the type of {component}'s {}", flag.name);
        }
    }
}

#[test]
fn written_arguments_give_the_value_back() {
    for (trial, flag) in trials() {
        if let Some(value) = read(flag, &trial.texts) {
            assert_eq!(read(flag, &flag.to_args(&value)), Some(value), "{trial:?}");
        }
    }
}

#[test]
fn lists_and_maps_are_written_as_their_type_needs() {
    let args = |kind, value: Json| Flag::new(kind).to_args(&value);
    assert_eq!(args(FlagType::Strings, json!(["a,b", "c"])), ["\"a,b\",c"]);
    assert_eq!(args(FlagType::Repeated, json!(["b", "a,c"])), ["b", "a,c"]);
    assert_eq!(args(FlagType::Thresholds, json!({"memory.available": "1Gi"})), ["memory.available<1Gi"]);
    assert_eq!(args(FlagType::RepeatedMap, json!({"a": "1,2", "b": "3"})), ["a=1,2", "b=3"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_printed_duration_parses_to_itself(nanoseconds: i64, shift in 0..63_u32) {
        let nanoseconds = nanoseconds >> shift;
        prop_assert_eq!(go::parse_duration(&go::format_duration(nanoseconds)), Some(nanoseconds));
    }

    #[test]
    fn any_items_survive_csv(items in prop::collection::vec("[a\", é]{0,4}", 0..4)) {
        prop_assert_eq!(go::split_csv(&go::join_csv(&items)), Some(items));
    }

    #[test]
    fn any_text_gives_its_shape_or_a_reason(text in "[-+0-9a-fxµé_.,:;=<\"\\[\\] \n]{0,24}") {
        for kind in FlagType::ALL {
            match Flag::new(kind).parse(&text) {
                Ok(value) => prop_assert_eq!(value.is_string(), kind.shape() == Shape::Scalar),
                Err(expected) => prop_assert_eq!(expected, kind.expected()),
            }
        }
    }
}
