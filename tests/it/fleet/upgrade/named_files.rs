//! The files that flags name, in an upgrade.

use super::*;

const PATH: &str = "/etc/kubernetes/pki/audit.yaml";

fn auditing(version: &str) -> Resolved {
    let flags = json!({"kube-apiserver": {"flags": {"audit-policy-file": PATH, "audit-log-path": "-"}}});
    let settings = json!({"kubernetes": version, "hooks": {"prepare": "prepare.sh"}, "components": flags});
    file_with(&settings.to_string(), &MemoryFiles::default().with("prepare.sh", INSTALL))
}

#[test]
fn a_fault_in_a_nodes_file_is_found_before_any_node_is_upgraded() {
    let sim = crate::fleet::plain();
    let put = |node: &str, version: &str| {
        let policy = format!("apiVersion: audit.k8s.io/{version}\nkind: Policy\nrules: [{{level: Metadata}}]\n");
        sim.world().nodes.get_mut(node).unwrap().put(PATH, policy.into_bytes(), 0o644, 0);
    };
    for node in ["cp1", "cp2", "cp3"] {
        put(node, "v1");
    }
    apply(&sim, &auditing("1.33.4"));
    put("cp3", "v1beta1");
    assert_refused(&preview(&sim, &auditing("1.34.3")), "wrong-kind", PATH);
    put("cp3", "v1");
    upgrade(&sim, &auditing("1.34.3"));
}
