//! `plan --against`, and what the commands refuse before they connect.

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
fn two_files_show_risks_and_what_apply_would_refuse() {
    for (settings, kind, code, said) in [
        ("pools: {a: {taints: [tier=gpu:NoExecute]}}", "risks", "evicting-taint", "tier:NoExecute"),
        ("components: {kube-proxy: {enabled: false}}", "risks", "addon-switched", "kube-proxy is removed"),
        ("kubeadm: {cluster: {dns: {disabled: true}}}", "risks", "addon-switched", "coredns is removed"),
        ("components: {etcd: {flags: {snapshot-count: 5000}}}", "notes", "etcd-restart", "does not serve"),
        ("kubernetes: 1.33.5", "notes", "version-differs", "upgrade --dry-run"),
        ("kubernetes: 1.32.4", "notes", "version-differs", "no way back"),
        ("kubernetes: 1.35.1", "notes", "version-differs", "skips 1.34"),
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
fn a_review_sees_what_is_dropped_moved_or_run() {
    let object = |name: &str| format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}");
    let (files, hook) = ("files: [{from: a.yaml, to: /etc/a}]", "hooks: {prepare: hook.sh}");
    for (old, new, said) in [
        (files, "{}", "file /etc/a: listed -> left on the node"),
        (files, "files: [{from: a.yaml, to: /etc/a, restart: [kubelet]}]", "restart for file /etc/a: [] -> [kubelet]"),
        ("addons: [a.yaml]", "{}", "ConfigMap network: listed -> left in the cluster"),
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
