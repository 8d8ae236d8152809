//! The schemas of the files that flags name, and the commands that tell of them.

use burgee::catalog::{Catalogs, Facts, FieldType, Program, Topic};
use serde_json::{Value as Json, json};

use crate::support::Folder;

const CONFIG: &str = "apiserver.config.k8s.io";

fn files(version: &str) -> &'static Facts {
    Catalogs::embedded().named_files(version.parse().unwrap())
}

#[test]
fn each_kind_is_there_in_the_minors_that_accept_it() {
    let mut wrong = Vec::new();
    for (group, version, kind, minors) in [
        ("audit.k8s.io", "v1", "Policy", 18..=37),
        ("audit.k8s.io", "v1beta1", "Policy", 18..=23),
        (CONFIG, "v1", "EncryptionConfiguration", 18..=37),
        (CONFIG, "v1beta1", "AuthenticationConfiguration", 30..=37),
        (CONFIG, "v1", "AuthenticationConfiguration", 34..=37),
        (CONFIG, "v1", "AuthorizationConfiguration", 32..=37),
        (CONFIG, "v1beta1", "TracingConfiguration", 27..=37),
        (CONFIG, "v1", "ResourceQuotaConfiguration", 18..=37),
        (CONFIG, "v1alpha1", "WebhookAdmission", 18..=35),
        (CONFIG, "v1", "ValidatingAdmissionPolicyConfiguration", 36..=37),
        ("apiserver.k8s.io", "v1alpha1", "AdmissionConfiguration", 18..=37),
        ("apiserver.k8s.io", "v1beta1", "EgressSelectorConfiguration", 18..=37),
        ("pod-security.admission.config.k8s.io", "v1", "PodSecurityConfiguration", 25..=37),
        ("kubelet.config.k8s.io", "v1", "CredentialProviderConfig", 26..=37),
        ("controllermanager.config.k8s.io", "v1", "LeaderMigrationConfiguration", 24..=37),
    ] {
        let api_version = format!("{group}/{version}");
        let has_it = |minor: &u32| files(&format!("1.{minor}")).schema(&api_version, kind).is_some();
        if !(18..=37).filter(has_it).eq(minors) {
            wrong.push(format!("{api_version} {kind}"));
        }
    }
    assert_eq!(wrong, [""; 0]);
    assert!(files("1.34").schema(&format!("{CONFIG}/v1beta1"), "EgressSelectorConfiguration").is_none());
}

#[test]
fn kinds_of_one_name_keep_their_own_fields() {
    let kind_at = |api_version, kind, pointer| Some(files("1.34").schema(api_version, kind)?.root.at(pointer)?.kind);
    let (events, tolerations) =
        ("eventratelimit.admission.k8s.io/v1alpha1", "podtolerationrestriction.admission.k8s.io/v1alpha1");
    assert_eq!(kind_at(events, "Configuration", "/limits/0/qps"), Some(FieldType::Int32));
    assert_eq!(kind_at(tolerations, "Configuration", "/limits"), None);
    assert_eq!(kind_at(tolerations, "Configuration", "/whitelist"), Some(FieldType::List));
    assert_eq!(kind_at("v1", "Config", "/clusters/0/cluster/server"), Some(FieldType::String));
    assert_eq!(kind_at("v1", "Pod", "/spec/containers/0/resources/limits/cpu"), Some(FieldType::Quantity));
}

#[test]
fn a_field_has_its_history() {
    let old = files("1.22");
    let key = old.field_key(old.schema("audit.k8s.io/v1", "Policy").unwrap(), "/rules/3/omitManagedFields");
    assert_eq!(old.absence(Topic::Field, &key).unwrap().to_string(), "added in 1.23");

    let entries = Folder::new().json("catalog show rules.omitStages")["entries"].take();
    let first = json!([entries[0]["component"], entries[0]["apiVersion"], entries[0]["kind"], entries[0]["name"]]);
    assert_eq!(first, json!(["named-files", "audit.k8s.io/v1", "Policy", "/rules/*/omitStages"]));
}

#[test]
fn a_kubeconfigs_fields_are_not_among_the_settings_whose_values_are_shown() {
    let is_key = |program: Program| program.lines().any(|line| line.name.ends_with("/client-key-data"));
    assert!(is_key(Program::NamedFiles) && !Program::all().any(is_key));
}

fn schema(args: &str) -> Json {
    serde_json::from_str(&Folder::new().run(&format!("schema {args}")).stdout).unwrap()
}

#[test]
fn an_editor_gets_each_api_version_of_a_kind() {
    let policy = schema("--kind Policy");
    assert_eq!(policy["properties"]["apiVersion"]["enum"], json!(["audit.k8s.io/v1"]));
    let rule = &policy["allOf"][0]["then"]["properties"]["rules"]["items"];
    assert_eq!(rule["additionalProperties"], false);
    assert_eq!(rule["properties"]["verbs"]["items"]["type"], json!(["string", "null"]));
    assert_eq!(schema("--kind Policy --kubernetes 1.23")["allOf"].as_array().unwrap().len(), 3);
    assert_eq!(schema("--kind Policy --kubernetes 1.60")["allOf"][0]["then"]["additionalProperties"], true);
    assert!(schema("--kind AdmissionConfiguration").to_string().contains("enforce-version"));
    assert!(schema("--kind KubeletConfiguration").to_string().contains("maxPods"));
}

#[test]
fn an_unknown_kind_gets_a_hint() {
    let ran = Folder::new().run("schema --kind Polcy");
    assert!(ran.status == 2 && ran.stderr.contains("did you mean `Policy`?"), "{}", ran.stderr);
}

#[test]
fn the_cluster_files_schema_refuses_unknown_names_in_the_newest_minor() {
    let closed =
        |args| schema(args)["definitions"]["enforced-kubelet"]["properties"]["flags"]["additionalProperties"] == false;
    assert_eq!(["--kubernetes 1.37", "--kubernetes 1.60"].map(closed), [true, false]);
}
