//! Image tags: which are kubeadm's own, which etcd will run, and what that etcd makes of its flags.

use serde_json::Value as Json;

use crate::support::Folder;

/// The rest starts on line 6.
fn cluster(version: &str, rest: &str) -> Folder {
    let nodes = "controlPlane: {nodes: {cp1: {address: 192.0.2.11}}}";
    let text = format!("apiVersion: burgee/v1\nkind: Cluster\nname: a\nkubernetes: {version}\n{nodes}\n{rest}\n");
    Folder::new().with("cluster.yaml", text)
}

fn faults(version: &str, rest: &str) -> Vec<String> {
    let mut findings = cluster(version, rest).findings("cluster.yaml");
    findings.retain(|finding| !finding.starts_with("note"));
    findings
}

fn hint(version: &str, rest: &str) -> String {
    cluster(version, rest).json("check cluster.yaml")["findings"][0]["help"].as_str().unwrap().to_owned()
}

fn tag(tag: &str) -> String {
    format!("kubeadm: {{cluster: {{etcd: {{local: {{imageTag: '{tag}'}}}}}}}}\n")
}

fn image_patch(component: &str, image: &str) -> String {
    format!("{{spec: {{containers: [{{name: {component}, image: '{image}'}}]}}}}")
}

fn patch(tag: &str) -> String {
    format!("components: {{etcd: {{patches: [{}]}}}}\n", image_patch("etcd", &format!("registry.k8s.io/etcd:{tag}")))
}

fn flags(flags: &str) -> String {
    format!("components: {{etcd: {{flags: {{{flags}}}}}}}\n")
}

const NONE: [&str; 0] = [];

#[test]
fn kubeadms_tag_goes_by_the_patch_release() {
    for (version, own) in [
        ("1.31.13", "3.5.15-0"),
        ("1.31.14", "3.5.24-0"),
        ("1.32.9", "3.5.16-0"),
        ("1.32.10", "3.5.24-0"),
        ("1.33.5", "3.5.21-0"),
        ("1.33.6", "3.5.24-0"),
        ("1.34.1", "3.6.4-0"),
        ("1.34.9", "3.6.5-0"),
        ("1.35.6", "3.6.6-0"),
        ("1.36.3", "3.6.8-0"),
        ("1.37.0", "3.7.0-0"),
    ] {
        assert_eq!(burgee::kubeadm::release::etcd_tag(version.parse().unwrap()), own, "{version}");
    }
}

/// As kubeadm 1.34.3 does.
#[test]
fn only_a_semantic_tag_from_3_6_gets_the_new_flags() {
    let has_gates = |version, text| {
        let nodes = cluster(version, &tag(text)).json("explain cluster.yaml etcd")["nodes"].take();
        !nodes["cp1"]["etcd"]["flags"]["feature-gates"].is_null()
    };
    for text in ["3.6.5-0", "v3.6.5", "3.6.0"] {
        assert!(has_gates("1.34.3", text) && !has_gates("1.33.4", text), "{text}");
    }
    for text in ["3.6.0-0", "3.6", "latest", "3.6.5-0@sha256:abcd", "3.5.24-0"] {
        assert!(!has_gates("1.34.3", text) && has_gates("1.36.3", text), "{text}");
    }
}

#[test]
fn kubeadms_flags_must_suit_the_image_that_runs() {
    for (version, rest) in [
        ("1.34.3", patch("3.5.24-0")),
        ("1.36.3", patch("3.5.24-0")),
        ("1.36.3", tag("3.5.26-0")),
        ("1.36.3", tag("v3.5.21_vendor.1")),
        ("1.33.4", tag("3.7.0-0")),
        ("1.33.4", patch("3.7.0-0")),
    ] {
        assert_eq!(faults(version, &rest), ["error etcd-lacks-flag 6"], "{version} {rest}");
    }
    for (version, text) in [("1.35.6", "3.5.26-0"), ("1.33.4", "3.6.5-0"), ("1.37.0", "3.6.11-0"), ("1.36.3", "latest")]
    {
        assert_eq!(faults(version, &tag(text)), NONE, "{version} {text}");
    }
    assert!(hint("1.34.3", &patch("3.5.24-0")).contains("imageTag: 3.5.24-0"));
}

#[test]
fn written_flags_are_judged_by_the_image_that_runs() {
    let old = flags("experimental-compaction-batch-limit: 500");
    assert_eq!(faults("1.37.1", &old), ["error removed-flag 6"]);
    assert_eq!(faults("1.37.1", &(tag("3.6.11-0") + &old)), NONE);
    assert_eq!(faults("1.37.1", &(tag("v3.6.11_vendor.1") + &old)), NONE);
    let mirrored = |tag: &str, flag: &str| {
        let patch = image_patch("etcd", &format!("mirror.example.com/etcd:{tag}"));
        faults("1.33.4", &format!("components: {{etcd: {{patches: [{patch}], flags: {{{flag}}}}}}}"))
    };
    assert_eq!(mirrored("3.6.5-0", "compaction-batch-limit: 500"), NONE);
    assert_eq!(mirrored("3.6.5-0", "enable-v2: true"), ["error removed-flag 6"]);
    assert_eq!(mirrored("3.5.24-0", "compaction-batch-limit: 500"), ["error unknown-flag 6"]);
}

#[test]
fn etcd_3_6_takes_no_old_flag_beside_its_successor() {
    for written in [
        "experimental-initial-corrupt-check: true",
        "experimental-watch-progress-notify-interval: 5s",
        "experimental-compaction-batch-limit: 5, compaction-batch-limit: 5",
        "experimental-enable-lease-checkpoint: true, feature-gates: {LeaseCheckpointPersist: true}",
    ] {
        assert_eq!(faults("1.34.3", &flags(written)), ["error conflicting-settings 6"], "{written}");
    }
    let new = flags("watch-progress-notify-interval: 5s");
    assert_eq!(faults("1.33.4", &(tag("3.6.5-0") + &new)), ["error conflicting-settings 7"]);
    assert_eq!(faults("1.34.3", &flags("experimental-compaction-batch-limit: 5")), NONE);
    assert_eq!(faults("1.33.4", &flags("experimental-initial-corrupt-check: true")), NONE);
}

#[test]
fn a_tag_that_loses_to_a_patch_is_reported_at_its_line() {
    assert_eq!(faults("1.33.4", &(tag("3.5.26-0") + &patch("3.5.24-0"))), ["error overridden-image 6"]);
    assert_eq!(faults("1.33.4", &(tag("3.5.24-0") + &patch("3.5.24-0"))), ["warning pinned-image 7"]);
}

#[test]
fn a_patch_that_pins_kubeadms_image_gets_the_step_to_take() {
    assert_eq!(faults("1.33.13", &patch("3.5.24-0")), ["warning pinned-image 6"]);
    assert!(!hint("1.33.13", &patch("3.5.24-0")).contains("imageTag"));
    assert!(hint("1.33.13", &patch("3.5.26-0")).contains("imageTag: 3.5.26-0"));
    let scheduler = |image| {
        faults(
            "1.34.3",
            &format!("components: {{kube-scheduler: {{patches: [{}]}}}}", image_patch("kube-scheduler", image)),
        )
    };
    assert_eq!(scheduler("registry.k8s.io/kube-scheduler:v1.33.4"), ["warning pinned-image 6"]);
    assert_eq!(scheduler("example.com/my-scheduler:v1"), NONE);
}

/// What the file that is imported from a 1.33.13 holds under `kubeadm.cluster`. It must hold no patch.
fn imported(fields: &str, image: Option<&str>) -> Json {
    let head = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.33.13\n";
    let init = "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\npatches: {directory: patches}\n";
    let folder = Folder::new().with("kubeadm.yaml", format!("{head}{fields}\n{}", image.map_or("", |_| init)));
    let folder = folder.with("patches/etcd.yaml", image_patch("etcd", image.unwrap_or_default()));
    let ran = folder.run("import kubeadm.yaml -o -");
    assert!(
        ran.status == 0 && !ran.stdout.contains("patches") && !ran.stderr.contains("import-differs"),
        "{}",
        ran.stderr
    );
    burgee::observe::document("cluster.yaml", ran.stdout.as_bytes()).unwrap().to_json()["kubeadm"]["cluster"].take()
}

#[test]
fn import_keeps_only_the_tags_that_someone_chose() {
    assert_eq!(imported("etcd: {local: {imageTag: 3.5.24-0}}\ndns: {imageTag: v1.12.0}", None), Json::Null);
    assert_eq!(imported("", Some("registry.k8s.io/etcd:3.5.24-0")), Json::Null);
    let chosen = imported("etcd: {local: {imageTag: 3.5.26-0}}\ndns: {imageTag: v1.12.4}", None);
    assert_eq!([&chosen["etcd"]["local"]["imageTag"], &chosen["dns"]["imageTag"]], ["3.5.26-0", "v1.12.4"]);
    let local = |image| imported("", Some(image))["etcd"]["local"].to_string();
    assert_eq!(local("registry.k8s.io/etcd:3.5.26-0"), r#"{"imageTag":"3.5.26-0"}"#);
    assert_eq!(local("mirror.example.com/etcd:3.5.24-0"), r#"{"imageRepository":"mirror.example.com"}"#);
}
