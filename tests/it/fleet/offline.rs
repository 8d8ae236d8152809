//! `plan --against`, and what the commands refuse before they connect.

mod diffs;
mod every_key;

use serde_json::{Value as Json, json};

use super::text;
use crate::support::{self, Folder};

fn burgee(settings: &str, args: &[&str]) -> (Option<i32>, String, String) {
    let folder = Folder::new().with("old.yaml", text("{}")).with("new.yaml", text(settings));
    // With no ssh to be found, nothing can be connected to.
    let output = support::burgee(&folder.path("")).env("PATH", folder.path("")).args(args).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

const AGAINST: [&str; 5] = ["plan", "new.yaml", "--against", "old.yaml", "--exit-code"];

#[test]
fn two_files_are_compared_for_people() {
    let settings = "
        components:
          kube-apiserver: {flags: {default-not-ready-toleration-seconds: 10, service-account-issuer: https://oidc.example.com}}
          kube-proxy: {config: {mode: nftables}}
        pools: {a: {labels: {tier: gpu}, components: {kubelet: {flags: {max-pods: 42}}}}, b: null}";
    let (code, stdout, _) = burgee(settings, &AGAINST);
    assert_eq!(code, Some(3));
    insta::assert_snapshot!(stdout);
    assert_eq!(burgee("{}", &AGAINST), (Some(0), "No changes.\n".into(), String::new()));
}

#[test]
fn two_files_are_compared_for_programs() {
    let settings = "pools: {a: {components: {kubelet: {config: {cgroupDriver: cgroupfs}}}}}";
    let plan: Json =
        serde_json::from_str(&burgee(settings, &[&AGAINST[..], &["--format", "json"]].concat()).1).unwrap();
    let change = ["node", "component", "setting", "from"].map(|key| &plan["changes"][0][key]);
    assert_eq!(json!([plan["schemaVersion"], change]), json!([1, ["w1", "kubelet", "/cgroupDriver", "systemd"]]));
    assert_eq!(plan["changes"][0]["to"], "cgroupfs");
    assert_eq!(json!([plan["steps"][0]["node"], plan["steps"][0]["action"]]), json!(["w1", "restart"]));
    assert_eq!(plan["risks"][0]["code"], "cgroup-driver-changed");
}

fn json_plan(settings: &str) -> Json {
    let (code, stdout, stderr) = burgee(settings, &["plan", "new.yaml", "--against", "old.yaml", "--format=json"]);
    assert_eq!(code, Some(0), "{settings}: {stderr}");
    serde_json::from_str(&stdout).unwrap()
}

#[test]
fn the_new_file_may_ignore_a_note_but_no_risk() {
    let settings = "components: {etcd: {flags: {snapshot-count: 5000}}}\npools: {a: {taints: [tier=gpu:NoExecute]}}";
    let found = |ignore: &str| {
        let plan = json_plan(&format!("{settings}\n{ignore}"));
        [("notes", "etcd-restart"), ("risks", "evicting-taint")]
            .map(|(kind, code)| plan[kind].as_array().unwrap().iter().any(|it| it["code"] == code))
    };
    assert_eq!(found(""), [true, true]);
    assert_eq!(found("ignore: {etcd-restart: we know, evicting-taint: we know}"), [false, true]);
}

#[test]
fn two_files_show_risks_and_what_apply_would_refuse() {
    for (settings, kind, code, said) in [
        ("pools: {a: {taints: [tier=gpu:NoExecute]}}", "risks", "evicting-taint", "tier:NoExecute"),
        ("components: {kube-proxy: {enabled: false}}", "risks", "addon-switched", "kube-proxy is removed"),
        ("kubeadm: {cluster: {dns: {disabled: true}}}", "risks", "addon-switched", "coredns is removed"),
        ("components: {etcd: {flags: {snapshot-count: 5000}}}", "notes", "etcd-restart", "does not serve"),
        ("kubernetes: 1.33.5", "notes", "version-differs", "upgrade --dry-run"),
        ("kubernetes: 1.32.4", "notes", "version-step", "no way back"),
        ("kubernetes: 1.35.1", "notes", "version-step", "skips 1.34"),
        ("controlPlane: {nodes: {cp2: {address: 172.30.0.99}}}", "notes", "unsupported-change", "the address"),
        ("kubeadm: {cluster: {certificatesDir: /srv/pki}}", "notes", "unsupported-change", "`certificatesDir`"),
        ("components: {kubelet: {config: {staticPodPath: /srv/pods}}}", "notes", "unsupported-change", "staticPodPath"),
        (
            "kubeadm: {cluster: {etcd: {local: null, external: {endpoints: ['http://192.0.2.1:2379']}}}}",
            "notes",
            "unsupported-change",
            "`etcd.external`",
        ),
        (
            "{controlPlane: {nodes: {cp3: null}}, pools: {b: {nodes: {cp3: {address: 172.30.0.13}}}}}",
            "notes",
            "unsupported-change",
            "role",
        ),
    ] {
        let plan = json_plan(settings);
        let is_meant = |it: &Json| it["code"] == code && it.to_string().contains(said);
        assert!(plan[kind].as_array().unwrap().iter().any(is_meant), "{settings}: {:#}", plan[kind]);
    }
    assert_eq!(json_plan("kubernetes: 1.33.5")["steps"], json!([]));
    let harmless = json_plan("pools: {a: {taints: [tier=gpu:NoSchedule], nodes: {w1: {address: 172.30.0.99}}}}");
    assert_eq!(json!([harmless["risks"], harmless["notes"]]), json!([[], []]));
}

#[test]
fn a_new_version_shows_what_an_upgrade_would_refuse() {
    let tag = |tag: &str| format!("kubeadm: {{cluster: {{etcd: {{local: {{imageTag: {tag}}}}}}}}}");
    let without_etcd = "kubeadm: {cluster: null, upgrade: {apply: {etcdUpgrade: false}}}";
    for (version, settings, code, said) in [
        ("1.32.4", "".to_owned(), "version-step", "no way back"),
        ("1.35.1", "".into(), "version-step", "skips 1.34"),
        ("1.33.5", "certSANs: [new.example.com]".into(), "apply-first", "`certSANs`"),
        ("1.33.5", "endpoint: 192.0.2.1:6443".into(), "apply-first", "`endpoint`"),
        ("1.33.5", "components: {kube-proxy: {enabled: false}}".into(), "apply-first", "kube-proxy"),
        ("1.33.5", "pools: {a: {nodes: {w3: {address: 172.30.0.16}}}}".into(), "not-joined", "`w3`"),
        ("1.33.5", tag("3.4.13-0"), "version-step", "etcd cannot move"),
        ("1.33.5", tag("latest"), "version-step", "cannot compare"),
        ("1.33.5-rc.1", "".into(), "upgrade-check", "not a stable release"),
        ("1.33.5", "components: {kubelet: {config: {cgroupDriver: cgroupfs}}}".into(), "apply-first", "cgroups"),
        (
            "1.33.5",
            "components: {kubelet: {config: {reservedSystemCPUs: '0'}}}".into(),
            "apply-first",
            "reservedSystemCPUs",
        ),
        (
            "1.33.5",
            "components: {kube-apiserver: {flags: {encryption-provider-config: /etc/kubernetes/pki/keys.yaml}}}".into(),
            "apply-first",
            "encryption",
        ),
        ("1.33.5", without_etcd.into(), "apply-first", "`etcdUpgrade` is off"),
    ] {
        let refused = refusals(&json_plan(&format!("kubernetes: {version}\n{settings}")));
        assert!(refused.len() == 1 && refused[0].starts_with(code) && refused[0].contains(said), "{said}: {refused:?}");
    }
    for (settings, risks) in [
        ("kubernetes: 1.33.5".to_owned(), 0),
        (format!("kubernetes: 1.33.5\n{}", tag("3.5.26-0")), 0),
        // etcd's makers advise a later 3.5 first.
        ("kubernetes: 1.34.3\nkubeadm: null".into(), 1),
    ] {
        let plan = json_plan(&settings);
        assert_eq!((refusals(&plan), plan["risks"].as_array().unwrap().len()), (Vec::new(), risks), "{settings}");
    }
}

/// Each as its code and its message.
fn refusals(plan: &Json) -> Vec<String> {
    let refusal = |note: &Json| {
        let message = note["message"].as_str()?.strip_prefix("`upgrade` refuses this: ")?;
        Some(format!("{} {message}", note["code"].as_str()?))
    };
    plan["notes"].as_array().unwrap().iter().filter_map(refusal).collect()
}

/// The status and the text of a review, with a script and a text beside the two files.
fn review(old: &str, new: &str) -> (i32, String) {
    let folder = Folder::new().with("old.yaml", text(old)).with("new.yaml", text(new));
    let ran = folder.with("hook.sh", "true\n").with("a.txt", "one\n").run(&AGAINST.join(" "));
    (ran.status, ran.stdout + &ran.stderr)
}

#[test]
fn a_pool_without_nodes_is_compared_like_any_other() {
    let pool = |settings: &str| format!("pools: {{gpu: {{{settings}}}}}");
    let pods = |most: u32| pool(&format!("components: {{kubelet: {{config: {{maxPods: {most}}}}}}}"));
    for (old, new, said) in [
        (pods(30), pods(40), "empty pool gpu\n  ~ kubelet /maxPods: 30 -> 40"),
        (pool(""), pool("hooks: {prepare: hook.sh}"), "+ hook prepare: hook.sh"),
        (pool(""), pool("files: [{from: a.txt, to: /etc/a}]"), "file /etc/a on empty pool gpu\n"),
        ("{}".into(), pods(30), "+ membership: added\n  + kubelet /maxPods: 30"),
        (pods(30), "{}".into(), "empty pool gpu\n  - membership: listed\n"),
    ] {
        let (status, shown) = review(&old, &new);
        assert!(status == 3 && shown.contains(said) && !shown.contains("Steps"), "{new}: {shown}");
        assert_eq!(review(&new, &new), (0, "No changes.\n".to_owned()));
    }
}

#[test]
fn a_new_node_shows_what_sets_it_apart() {
    let own = "address: 172.30.0.16, hooks: {prepare: hook.sh}, files: [{from: a.txt, to: /etc/a}],
        components: {kubelet: {config: {maxPods: 42}}}";
    for pool in ["a", "new"] {
        let (_, shown) = review("{}", &format!("pools: {{{pool}: {{nodes: {{w3: {{{own}}}}}}}}}"));
        for said in ["+ address: 172.30.0.16", "+ hook prepare: hook.sh", "+ /maxPods: 42", "+ file /etc/a", "+one\n"] {
            assert!(shown.contains(said), "{said}: {shown}");
        }
        assert!(shown.contains(&format!("+ pool: {pool}\n")) && !shown.contains("Steps"), "{shown}");
    }
    let (_, shown) = review("{}", "controlPlane: {nodes: {cp4: {address: 172.30.0.16}}}");
    assert!(shown.starts_with("cp4\n  + membership: added\n  + address: 172.30.0.16\n  + pool: controlPlane\n"));
    assert!(shown.ends_with("3 changes on 1 node.\n"), "{shown}");
}

#[test]
fn an_edit_that_changes_nothing_is_named() {
    let in_pool = "pools: {a: {labels: {tier: gpu}}}";
    let overridden = |word: &str| {
        format!("pools: {{a: {{hooks: {{env: {{A: {word}}}}}, nodes: {{w1: {{hooks: {{env: {{A: b}}}}}}}}}}}}")
    };
    for (old, new, key) in [
        (
            in_pool.to_owned(),
            "pools: {a: {nodes: {w1: {labels: {tier: gpu}}}}}".to_owned(),
            "pools.a.labels.tier  (old",
        ),
        (overridden("hunter1"), overridden("hunter2"), "pools.a.hooks.env.A  (new.yaml:"),
        ("ignore: {preset-lost: meant}".into(), "ignore: {preset-lost: known}".into(), "ignore.preset-lost"),
    ] {
        let (status, shown) = review(&old, &new);
        assert!(status == 0 && shown.contains(key) && !shown.contains("hunter"), "{shown}");
        assert!(shown.contains("The files differ") && !shown.contains("No changes"), "{shown}");
    }
    let folder = Folder::new().with("old.yaml", text("{}")).with("new.yaml", format!("# Remark\n\n{}", text("{}")));
    assert_eq!(folder.run("plan new.yaml --against old.yaml").stdout, "No changes.\n");
}

#[test]
fn a_review_sees_what_is_dropped_moved_or_run() {
    let object = |name: &str| format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}");
    let (files, hook) = ("files: [{from: a.yaml, to: /etc/a}]", "hooks: {prepare: hook.sh}");
    for (old, new, said) in [
        (files, "{}", "file /etc/a: listed -> deleted, if it is still burgee's"),
        (files, "files: [{from: a.yaml, to: /etc/a, restart: [kubelet]}]", "restart for file /etc/a: [] -> [kubelet]"),
        ("addons: [a.yaml]", "{}", "ConfigMap network: listed -> deleted, if burgee created it"),
        ("{}", "pools: {a: {nodes: {w1: {address: 172.30.0.99}}}}", "-> 172.30.0.99"),
        ("{}", "pools: {b: null}", "membership: listed -> left in the cluster"),
        ("{}", hook, "+ hook prepare: hook.sh"),
        (hook, "hooks: {prepare: other.sh}", "hook prepare: hook.sh -> other.sh, edited"),
        ("hooks: {env: {A: hunter1}}", "hooks: {env: {A: hunter2}}", "hook variable A: set -> changed"),
        ("presets: [graceful-restart-1]", "{}", "- presets: [graceful-restart-1]"),
        ("{}", "ignore: {preset-lost: meant}", "+ ignore: [preset-lost]"),
        ("{}", "rollout: {drain: never}", "rollout.drain: auto -> never"),
        ("{}", "name: other", "-> other"),
        ("ssh: {configFile: a/config}", "ssh: {configFile: b/config}", "ssh.configFile: a/config -> b/config"),
        ("addons: [a.yaml, b.yaml]", "addons: [b.yaml, a.yaml]", "a.yaml before b.yaml -> b.yaml before a.yaml"),
        ("{}", "ssh: {port: 2222}", "+ ssh.port: 2222"),
        (
            "{}",
            "kubeadm: {join: {nodeRegistration: {imagePullPolicy: Never}}}",
            "/join/nodeRegistration/imagePullPolicy",
        ),
    ] {
        let checkout = |folder: Folder, (name, settings): (&str, &str)| {
            let all = [
                ("cluster.yaml", &*text(settings)),
                ("a.yaml", &*object("network")),
                ("b.yaml", &*object("other")),
                ("hook.sh", "true"),
                ("other.sh", "false"),
            ];
            all.iter().fold(folder, |folder, (file, content)| folder.with(&format!("{name}/{file}"), content))
        };
        let folder = [("old", old), ("new", new), ("same", new)].into_iter().fold(Folder::new(), checkout);
        let ran = folder.run("plan new/cluster.yaml --against old/cluster.yaml --exit-code");
        assert!(ran.status == 3 && ran.stdout.contains(said), "{new}: {}{}", ran.stdout, ran.stderr);
        assert!(!ran.stdout.contains("hunter"));
        assert_eq!(folder.run("plan new/cluster.yaml --against same/cluster.yaml").stdout, "No changes.\n", "{new}");
    }
}

#[test]
fn bad_usage_names_its_cause() {
    for (settings, args, cause) in [
        ("{}", &["plan", "new.yaml", "--node", "w3"][..], "no node named `w3`"),
        ("{}", &["apply", "new.yaml", "--pool", "c"], "no pool with nodes named `c`"),
        ("{}", &["apply", "new.yaml", "--allow", "etcd-quorom"], "etcd-quorum"),
        ("{}", &["apply", "new.yaml", "--plan", "old.yaml"], "not a saved plan"),
        ("{}", &["apply", "new.yaml", "--skip", "cp1,cp2"], "a majority"),
        ("{}", &["plan", "new.yaml"], "install the OpenSSH client"),
        ("kubernetes: 1.25.3", &["plan", "new.yaml"], "1.29 or later"),
        ("pools: {a: {nodes: {w1: {address: null}}}}", &["plan", "new.yaml"], "no `address` is given for w1"),
    ] {
        let (code, _, stderr) = burgee(settings, args);
        assert!(code == Some(2) && stderr.contains(cause), "{args:?}: {code:?} {stderr}");
    }
}
