//! The scripts by which a node enters or leaves a cluster.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use burgee::observe::{JOINING_PATH, RECORD_PATH};
use burgee::plan::{Action, Membership};
use serde_json::json;

use super::harness::{NODE, Scratch};

const TOKEN: &str = "abcdef.0123456789abcdef";

fn perform(node: &Scratch, step: Membership) -> Result<(), String> {
    node.perform([Action::Membership(step)])
}

pub fn a_join_gets_a_token_and_keys_that_are_taken_back_however_it_ends(node: &Scratch) {
    let (key, description) = ("0f".repeat(32), Membership::token_description(NODE));
    node.start_api_server();
    node.write(JOINING_PATH, "{}");
    node.answers("token create", &format!("{TOKEN}\n"));
    node.answers("config view", "Q0E=");
    node.answers("upload-certs", &format!("[upload-certs] Using certificate key:\n{key}\n"));
    node.answers("secret kubeadm-certs -o", "owner");
    node.answers("secrets --field-selector", &format!("ours {}\nothers eA==\n", BASE64_STANDARD.encode(&description)));
    let (server, upload) = ("https://192.0.2.1:6443".to_owned(), Some("keys".to_owned()));
    let join = Membership::Join { document: json!({}), server, upload, timeout_seconds: 90 };

    node.refuses("kubeadm join", &format!("[preflight] Running\nerror: cannot use {TOKEN}\nTo see the stack trace\n"));
    assert_eq!(perform(node, join.clone()).unwrap_err(), "`kubeadm join` failed\nerror: cannot use ***");
    assert!(node.has(JOINING_PATH));
    node.answers("kubeadm join", "");
    perform(node, join).unwrap();
    assert!(!node.has(JOINING_PATH) && !node.calls("systemctl enable kubelet").is_empty());

    let given = &node.inputs("kubeadm join")[1];
    assert!(given.contains(TOKEN) && given.contains(&key), "{given}");
    assert!(node.calls("token create")[0].ends_with(&format!("--description {description} --ttl 90s")));
    assert!(node.calls("patch -n kube-system secret owner")[0].contains(r#""expiration": "2"#));
    let deleted = "kube delete -n kube-system secret --ignore-not-found --wait=false kubeadm-certs ours";
    assert_eq!(node.calls("kube delete"), [deleted; 2]);
}

pub fn the_binding_for_the_kubelets_is_made_only_where_it_is_missing(node: &Scratch) {
    node.start_api_server();
    for found in ["", "there"] {
        node.answers("get clusterrolebinding", found);
        perform(node, Membership::BindKubeletClient).unwrap();
    }
    let made = "kube create clusterrolebinding kubeadm:apiserver-kubelet-client \
                --clusterrole system:kubelet-api-admin --user kube-apiserver-kubelet-client";
    assert_eq!(node.calls("kube create"), [made]);
}

pub fn a_member_is_taken_out_of_etcd_unless_it_is_out(node: &Scratch) {
    let process = node.start_etcd();
    node.answers("member list", "0abc, started, cp2\nabcd1, started, cp3\n");
    for id in ["abc", "abcd"] {
        perform(node, Membership::RemoveMember { id: id.into() }).unwrap();
    }
    let removal = format!(
        "nsenter --target {} --mount etcdctl --endpoints https://127.0.0.1:2379 --cacert /etc/etcd/ca.crt \
         --cert /etc/etcd/peer.crt --key /etc/etcd/peer.key member remove abc",
        &process["/proc/".len()..]
    );
    assert_eq!(node.calls("member remove"), [removal]);
}

#[test]
fn a_node_that_is_forgotten_keeps_no_snapshot_and_no_old_copy() {
    let node = Scratch::new();
    for path in ["/var/lib/burgee/snapshots/1.db", "/var/lib/burgee/replaced/1/key", RECORD_PATH] {
        node.write(path, "");
    }
    perform(&node, Membership::Forget { secrets: Vec::new() }).unwrap();
    assert!(!node.has("/var/lib/burgee"));
}
