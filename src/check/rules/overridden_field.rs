//! Config fields that lose to a flag.

use super::*;
use crate::check::subject::Given;

pub static OVERRIDDEN_FIELD: Code = Code {
    name: "overridden-field",
    summary: "a flag beats a field of the config file",
    details: "The component reads its config file and then its flags, some of which kubeadm writes itself. A flag \
              that holds a map replaces the field's whole map; only feature gates merge.",
    example: kubelet_example!(
        "maxPods: 200",
        "---",
        "apiVersion: kubeadm.k8s.io/v1beta4",
        "kind: InitConfiguration",
        "nodeRegistration:",
        "  kubeletExtraArgs: [{name: max-pods, value: \"64\"}]",
    ),
};

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Some(config) = subject.config() else { return };
    let last_of_each: BTreeMap<&str, &Given> = subject.args.iter().map(|given| (given.flag.name, given)).collect();
    for (name, given) in last_of_each {
        if subject.facts.notes(name).ignored_with_config {
            continue;
        }
        let Some(pointer) = subject.facts.field_of(name) else { continue };
        let Some(written) = config.at(pointer) else { continue };
        let fields: Vec<(Option<&str>, &Tree)> = match written.is_map() {
            true => written.entries().iter().map(|entry| (Some(&*entry.key), &entry.value)).collect(),
            false => vec![(None, written)],
        };
        for (key, field) in
            fields.into_iter().filter(|(_, field)| field.origin.is_written() && !is_derived_dns(pointer, field))
        {
            findings.extend(judge(subject, given, pointer, key, field));
        }
    }
}

/// Whoever writes the service subnet does not ask for the DNS address that kubeadm makes of it.
fn is_derived_dns(pointer: &str, field: &Tree) -> bool {
    pointer == "/clusterDNS" && address_plan::is_from_service_subnet(&field.origin)
}

fn judge(subject: &Subject, given: &Given, pointer: &str, key: Option<&str>, field: &Tree) -> Option<Finding> {
    let (flag, at) = (given.flag, &given.arg.origin);
    let pointer = key.map_or_else(|| pointer.to_owned(), |key| pointer_join(pointer, key));
    let written =
        Value::of(spelled(&pointer), field).filter(|value| !subject.is_replaced_zero(&pointer, &value.json))?;
    let whose = if at.is_written() { "the".to_owned() } else { format!("{}'s", at.layer.name()) };
    let start = format!("`{}` loses to {whose} flag `{}`", written.name, flag.name);
    let finding = match subject.given(flag.name).map(|given| given.value().cloned()).collect::<Option<Vec<Json>>>() {
        None if given.parsed.is_none() => {
            written.warning(&OVERRIDDEN_FIELD, format!("{start}, whose value is not known here"))
        }
        None => return None,
        Some(values) => {
            let whole = values.into_iter().reduce(|earlier, later| flag.combine(earlier, later))?;
            let (runs, wanted) = match key {
                Some(key) => (whole.get(key).cloned(), written.text().into()),
                None => (Some(whole), subject.facts.field_to_flag(flag, &written.json)),
            };
            match runs {
                None if flag.name == "feature-gates" => return None,
                None => written.error(&OVERRIDDEN_FIELD, format!("{start}, which replaces the whole map")),
                Some(runs) if flag.canonical(&runs) == flag.canonical(&wanted) => return None,
                Some(runs) => {
                    written.error(&OVERRIDDEN_FIELD, format!("{start}, which is {}", subject.shown(flag.name, &runs)))
                }
            }
        }
    };
    Some(finding.related(at, "this flag wins").hint(Hint::SettleFlagAndField(flag.name, at.is_written())))
}
