use super::{Case, assert_rows};

/// Of 16 bytes.
const KEY: &str = "YWJjZGVmZ2hpamtsbW5vcA==";
const PLAIN: &str = "{identity: {}}";

/// Each entry takes two lines, its resources and its providers. The first starts on line 4.
fn entries(entries: &[(&str, &str)]) -> Case {
    let mut text = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n".to_owned();
    for (resources, providers) in entries {
        text += &format!("- resources: [{resources}]\n  providers: [{providers}]\n");
    }
    Case::new("encryption-provider-config", &text)
}

fn providers(providers: &str) -> Case {
    entries(&[("secrets", providers)])
}

fn keyed(kind: &str, secret: &str) -> String {
    format!("{{{kind}: {{keys: [{{name: a, secret: '{secret}'}}]}}}}")
}

#[test]
fn providers_and_keys() {
    let aes = keyed("aescbc", KEY);
    let early =
        "apiVersion: v1\nkind: EncryptionConfig\nresources: [{resources: [secrets], providers: [{identity: {}}]}]";
    assert_rows([
        (providers(&format!("{aes}, {PLAIN}")), ""),
        (Case::new("encryption-provider-config", early), ""),
        (providers(&format!("{PLAIN}, {aes}")), "warning stored-in-plain main:5"),
        (providers(""), "error missing-setting main:5"),
        (providers("{identity: null}"), "error missing-setting main:5"),
        (providers("{identity: {}, aesgcm: {}}"), "error conflicting-settings main:5"),
        (providers("{aesgcm: {}}"), "error missing-setting main:5"),
        (providers(&keyed("secretbox", KEY)), "error invalid-format main:5"),
        (providers(&keyed("aescbc", KEY.trim_end_matches('='))), "error invalid-format main:5"),
        (providers(&keyed("aescbc", "")), "error missing-setting main:5"),
        (
            providers(&aes.replace("}]", &format!("}}, {{name: a, secret: '{KEY}'}}]"))),
            "warning duplicate-entry main:5",
        ),
    ]);
}

#[test]
fn no_message_holds_a_key() {
    for provider in [
        keyed("secretbox", KEY),
        format!("{{aescbc: {{keys: [{{name: a, 'secret:{KEY}'}}]}}}}"),
        format!("{{aescbc: {{keys: [{{name: '{KEY}', secrets: a}}]}}}}"),
    ] {
        let findings = providers(&provider).findings();
        let said: Vec<_> = findings.iter().map(|it| (&it.message, &it.help, &it.setting)).collect();
        assert!(!said.is_empty() && !format!("{said:?}").contains(&KEY[..8]), "{said:?}");
    }
}

#[test]
fn kms() {
    let kms = |more: &str| format!("{{kms: {{name: a, endpoint: 'unix:///etc/named/kms.sock', {more}}}}}");
    let v2 = kms("apiVersion: v2");
    assert_rows([
        (providers(&v2), ""),
        (providers(&kms("cachesize: 9")), "error needs-gate main:5"),
        (providers(&kms("cachesize: 9")).version("1.25.16"), ""),
        (providers(&kms("cachesize: 0")).version("1.25.16"), "error out-of-range main:5"),
        (providers(&v2).version("1.25.16"), "error needs-gate main:5"),
        (providers(&kms("apiVersion: v3")), "error invalid-choice main:5"),
        (providers(&kms("apiVersion: v2, cachesize: 9")), "error conflicting-settings main:5"),
        (providers(&kms("apiVersion: v2, timeout: 0s")), "error out-of-range main:5"),
        (providers(&v2.replace("name: a", "name: 'a:b'")), "error invalid-format main:5"),
        (providers(&v2.replace("unix://", "")), "error invalid-format main:5"),
        (providers(&v2.replace("/etc/named", "/run")), "error socket-not-mounted main:5"),
        (providers(&v2.replace("/etc/named/", "/@")), ""),
        (entries(&[("secrets", v2.as_str()), ("configmaps", v2.as_str())]), "error duplicate-entry main:7"),
    ]);
}

#[test]
fn resources() {
    let one = |resources: &str| entries(&[(resources, PLAIN)]);
    let two = |first: &str, second: &str| entries(&[(first, PLAIN), (second, PLAIN)]);
    assert_rows([
        (one("secrets, deployments.apps, widgets.example.com, '*.batch'"), ""),
        (one("Secrets"), "error invalid-value main:4"),
        (one("'*'"), "error invalid-value main:4"),
        (one("events.events.k8s.io"), "error invalid-value main:4"),
        (one("secrets, secrets"), "error duplicate-entry main:4"),
        (one("secrets, '*.'"), "error conflicting-settings main:4"),
        (one("secret"), "error never-matches main:4"),
        (one("deployments"), "error never-matches main:4"),
        (one("secrets.v1"), "error never-matches main:4"),
        (one("'*.*'").version("1.25.16"), "error never-matches main:4"),
        (two("events", "'*.*'"), ""),
        (two("'*.*'", "events"), "error conflicting-settings main:6"),
        (two("secrets", "secrets"), "warning duplicate-entry main:6"),
    ]);
}
