//! However a node's unit is laid out, the kubelet ends up with the file's flags and its own, and no others.

use burgee::catalog::Component::Kubelet;

use super::*;

const DROP_IN: &str = "/etc/systemd/system/kubelet.service.d/20-hand.conf";
const OWN: &str = "--config=/var/lib/kubelet/config.yaml";

fn flags_after(files: &[(&str, &str)], flags: &str) -> (String, sim::Node) {
    let sim = plain();
    for (path, text) in files {
        sim.world().edit("w1", path, |_| text.replace("OWN", OWN));
    }
    sim.world().restart_kubelet("w1");
    apply(&sim, &file(&format!("pools: {{a: {{components: {{kubelet: {{flags: {{{flags}}}}}}}}}}}")));
    let node = sim.world().nodes["w1"].clone();
    let is_usual =
        |arg: &&String| !["--config=", "--kubeconfig=", "--container-runtime"].iter().any(|it| arg.starts_with(it));
    (node.args(Kubelet).unwrap().iter().filter(is_usual).cloned().collect::<Vec<_>>().join("|"), node)
}

#[test]
fn other_variables_and_comments_survive() {
    let text = "# mine\r\nHTTP_PROXY=http://proxy\r\nKUBELET_EXTRA_ARGS='--max-pods=3 \n --v=9'\r\nLAST=1";
    let (flags, node) = flags_after(&[("/etc/default/kubelet", text)], r#"lock-file: '/run/a "b" $c'"#);
    assert_eq!(flags, r#"--lock-file=/run/a "b" $c"#);
    let text = node.text("/etc/default/kubelet");
    assert!(
        text.starts_with("# mine\r\nHTTP_PROXY=http://proxy\r\nKUBELET_EXTRA_ARGS=") && text.ends_with("\r\nLAST=1"),
        "{text}"
    );
}

#[test]
fn flags_are_taken_out_of_a_drop_in() {
    let command = "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet OWN --max-pods 3 \\\n# why\n  --node-ip=192.0.2.1 $MINE\n\
                   Environment=A=1 \"MINE=--v=9 --provider-id=x\" B=2\n";
    let (flags, node) = flags_after(&[(DROP_IN, command)], "lock-file: /run/a");
    assert_eq!(flags, "--node-ip=192.0.2.1|--provider-id=x|--lock-file=/run/a");
    assert!(node.text(DROP_IN).contains("Environment=A=1 \"MINE=--provider-id=x\" B=2\n"));

    let (flags, _) = flags_after(&[(DROP_IN, "[Service]\nEnvironment=\"KUBELET_EXTRA_ARGS=--max-pods=3\"\n")], "");
    assert_eq!(flags, "");
}

#[test]
fn a_flag_of_the_node_gives_way_only_to_a_written_one() {
    let kubeadms =
        ("/var/lib/kubelet/kubeadm-flags.env", "KUBELET_KUBEADM_ARGS=\"--node-ip=192.0.2.1 --max-pods=3\"\n");
    assert_eq!(flags_after(&[kubeadms], "").0, "--node-ip=192.0.2.1");
    assert_eq!(flags_after(&[kubeadms], "node-ip: 192.0.2.1").0, "--node-ip=192.0.2.1");
    assert_eq!(flags_after(&[kubeadms], "node-ip: 192.0.2.2").0, "--node-ip=192.0.2.2");
}

#[test]
fn a_hand_written_flag_that_means_what_the_file_says_is_left_alone() {
    let text = "KUBELET_EXTRA_ARGS=--max-pods=33\n";
    let (flags, node) = flags_after(&[("/etc/default/kubelet", text)], "max-pods: 33");
    assert_eq!((&*flags, &*node.text("/etc/default/kubelet")), ("--max-pods=33", text));
}
