//! Which etcd an upgrade leads to.

use super::*;

fn tag(tag: &str) -> String {
    format!("kubeadm: {{cluster: {{etcd: {{local: {{imageTag: {tag}}}}}}}}}")
}

fn pin(tag: &str) -> String {
    let patch = format!("{{spec: {{containers: [{{name: etcd, image: 'registry.k8s.io/etcd:{tag}'}}]}}}}");
    format!("components: {{etcd: {{patches: [{patch}]}}}}")
}

#[test]
fn etcd_moves_with_kubeadm_unless_its_makers_advise_against_the_step() {
    upgrade(&cluster("1.32.3", "kubeadm: null"), &file("1.33.4", "kubeadm: null"));
    upgrade(&cluster("1.33.4", &tag("3.5.26-0")), &file("1.34.3", &tag("3.6.5-0")));
    let sim = cluster("1.33.4", "kubeadm: null");
    assert_eq!(codes(&preview(&sim, &file("1.34.3", "kubeadm: null")), Severity::Warning), ["etcd-version"]);
    assert_refused(&preview(&sim, &file("1.34.3", &tag("3.4.13-0"))), "version-step", "etcd cannot move");
}

#[test]
fn an_image_that_a_patch_pins_is_found_before_anything_changes() {
    let pinned = format!("kubeadm: null\n{}", pin("3.5.24-0"));
    let plan = preview(&cluster("1.33.4", &pinned), &file("1.34.3", &pinned));
    assert_refused(&plan, "rejected-flag", "a patch keeps etcd at 3.5.24-0, which has no flag `feature-gates`");
    assert!(plan.findings[0].origin.place.is_some());

    let sim = cluster("1.32.3", &pinned);
    assert_eq!(codes(&preview(&sim, &file("1.33.4", &pinned)), Severity::Warning), ["etcd-version"]);
    let overruled = file("1.33.4", &format!("{}\n{}", tag("3.5.26-0"), pin("3.5.24-0")));
    assert_refused(&preview(&sim, &overruled), "not-staged", "`imageTag: 3.5.26-0` would not take effect");
    upgrade(&sim, &file("1.33.4", &tag("3.5.24-0")));
}

#[test]
fn etcd_3_7_wants_3_6_11_first_and_has_no_experimental_flags() {
    let risks = |from| preview(&cluster("1.34.3", &tag(from)), &file("1.35.1", &tag("3.7.0-0")));
    let plan = risks("3.6.5-0");
    assert_eq!(codes(&plan, Severity::Warning), ["etcd-version"]);
    assert!(plan.findings[0].help.as_ref().unwrap().contains("3.6.11 or a later 3.6; then delete `imageTag` again"));
    assert_eq!(codes(&risks("3.6.11-0"), Severity::Warning), [""; 0]);

    let flag = "components: {etcd: {flags: {experimental-compaction-batch-limit: 500}}}";
    let new = file("1.35.1", &format!("{flag}\n{}", tag("3.7.0-0")));
    assert_refused(&preview(&cluster("1.34.3", &tag("3.6.11-0")), &new), "rejected-flag", "etcd 3.7.0 has no flag");
}

#[test]
fn a_tag_that_kubeadm_skips_or_cannot_read_is_named() {
    let sim = cluster("1.32.3", &tag("3.5.26-0"));
    assert_eq!(codes(&preview(&sim, &file("1.33.4", &tag("3.5.21-0"))), Severity::Warning), ["etcd-version"]);
    assert_refused(&preview(&sim, &file("1.33.4", &tag("latest"))), "version-step", "cannot compare");
}
