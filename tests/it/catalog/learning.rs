//! Reading a `--help` over the embedded facts.

use burgee::catalog::Component::{ApiServer, Kubelet};
use burgee::catalog::{Catalogs, Evidence, Facts, FlagType, Stage, Topic, Version, learn};
use serde_json::json;

use super::{facts, help_of};

const NEW: Version = Version::new(1, 60, 2);
const MORE: &str = "      --new-wait duration   How long (default:none is no default). (default 1m30s)
  -n, --new-names strings   Names. (default [a,b]) (DEPRECATED: see --other (or not))
      --new-switch          On or off.
                            --not-a-flag is only wrapped text.
      --eviction-hard mapStringString   Limits. (default memory.available<1Gi)
      --feature-gates mapStringBool   Gates:
                            kube:NewGate=true|false (BETA - default=true)
";

fn help() -> String {
    help_of(facts(Kubelet, "1.60"), &["max-pods", "runonce", "eviction-hard", "feature-gates"], MORE)
}

#[test]
fn it_reads_types_defaults_and_gates() {
    let learned = learn(Catalogs::embedded(), Kubelet, NEW, &help(), |_| None).unwrap();
    let flag = |name| learned.flag(name).map(|flag| (flag.kind, flag.default.clone(), flag.deprecated));
    assert_eq!(flag("new-wait"), Some((FlagType::Duration, json!("1m30s"), false)));
    assert_eq!(flag("new-names"), Some((FlagType::Strings, json!(["a", "b"]), true)));
    assert_eq!(flag("new-switch"), Some((FlagType::Bool, json!("false"), false)));
    assert_eq!(flag("eviction-hard"), Some((FlagType::Thresholds, json!({"memory.available": "1Gi"}), false)));
    assert_eq!(flag("not-a-flag"), None);
    assert_eq!(learned.gate("NewGate").map(|gate| (gate.stage, gate.default)), Some((Stage::Beta, true)));
    assert_eq!(learned.flag("max-pods").unwrap().evidence, Evidence::Assumed);
    assert!(learned.is_complete(Topic::Flag, NEW) && !learned.is_complete(Topic::Field, NEW));
}

#[test]
fn asking_tells_a_hidden_flag_from_a_removed_one() {
    let learned = learn(Catalogs::embedded(), Kubelet, NEW, &help(), |flag| Some(flag != "runonce")).unwrap();
    assert!(learned.flag("max-pods").unwrap().hidden);
    assert_eq!(learned.absence(Topic::Flag, "runonce").unwrap().to_string(), "removed by 1.60");
}

#[test]
fn learned_facts_serve_their_own_and_later_minors() {
    let catalogs = Catalogs::with_learned(vec![learn(Catalogs::embedded(), Kubelet, NEW, &help(), |_| None).unwrap()]);
    let knows = |minor| catalogs.component(Kubelet, Version::new(1, minor, 0)).flag("new-wait").is_some();
    assert_eq!([59, 60, 61].map(knows), [false, true, true]);
}

#[test]
fn a_gate_keeps_what_it_needs_within_its_minor() {
    let gate = "      --feature-gates mapStringBool   WorkloadWithJob=true|false (ALPHA - default=false)\n";
    let needs = |version: Version| {
        let help = help_of(facts(Kubelet, "1.36"), &["feature-gates"], gate);
        let learned = learn(Catalogs::embedded(), Kubelet, version, &help, |_| None).unwrap();
        learned.gate("WorkloadWithJob").unwrap().needs().count()
    };
    assert_eq!([Version::new(1, 36, 3), NEW].map(needs), [1, 0]);
}

#[test]
fn another_programs_help_is_refused() {
    assert!(learn(Catalogs::embedded(), ApiServer, NEW, &help(), |_| None).is_err());
    assert!(learn(Catalogs::embedded(), Kubelet, NEW, "command not found", |_| None).is_err());
}

#[test]
fn damaged_text_is_refused() {
    let good = facts(Kubelet, "1.34").to_text();
    let reordered = format!("{good}flag\ta\t1.34-\tran\tbool\t\"true\"\n");
    for bad in [String::new(), good.replacen("\t1\t", "\t2\t", 1), good.replace("\tbool\t", "\tboo\t"), reordered] {
        assert!(Facts::parse(bad).is_err());
    }
}
