//! What `status` asks of a node and of etcd, and the steps of `etcd defrag`.

use burgee::catalog::{Component, Version};
use burgee::observe::etcd::{Etcd, NOSPACE};
use burgee::observe::status::Activity;
use burgee::remote::{Call, Records};
use serde_json::json;

use super::harness::{NODE, SOURCES, Scratch, script};
use super::steps::connect;
use crate::fleet::file;

/// Above what a float holds exactly.
const ID: u64 = 0xfedc_ba98_7654_3211;

pub fn restarts_an_upgrade_and_a_held_lock_are_told(node: &Scratch) {
    let read = || {
        let said = node.sh(&format!("{}{}", SOURCES["observe/binaries.sh"], Activity::SCRIPT)).unwrap();
        Activity::of(&Records::parse(said.as_bytes()).unwrap(), NODE)
    };
    node.answers("systemctl show -p NRestarts", "4\n");
    for log in ["etcd-cp1_1/etcd/9", "etcd-cp1_1/etcd/10", "etcd-events-cp1_2/etcd/77", "kube-proxy-x_3/kube-proxy/0"] {
        node.write(&format!("/var/log/pods/kube-system_{log}.log"), "");
    }
    node.write("/var/lib/burgee/upgrade.json", r#"{"version": 1, "to": "1.34.3", "reached": "begun"}"#);
    node.answers("running kubelet --version", "Kubernetes v1.33.4\n");
    let activity = read();
    let expected = [(Component::Etcd, 10), (Component::Kubelet, 4), (Component::Proxy, 0)];
    assert_eq!(Vec::from_iter(activity.restarts), expected);
    assert_eq!((activity.kubelet, activity.upgrading_to.as_deref()), (Some(Version::new(1, 33, 4)), Some("1.34.3")));
    assert!(!node.has("/run/burgee.lock"));

    let mut other = connect(node);
    other.lock("a colleague", vec![NODE.into()]).unwrap();
    assert!(read().lock_holder.unwrap().starts_with("a colleague, since "));
    drop(other);
    assert_eq!(read().lock_holder, None);
}

pub fn a_member_tells_of_itself_with_or_without_a_quorum(node: &Scratch) {
    let resolved = file("{}");
    let read = || Etcd::read(&connect(node), resolved.cluster.as_ref().unwrap());
    assert_eq!(read().members[0].silence.as_deref(), Some("etcd is not running"));

    node.write(&format!("{}/environ", node.start_etcd()), "ETCD_QUOTA_BACKEND_BYTES=4096\0");
    node.answers("stat -f", "10 * 512\n");
    let status = |leader: u64| {
        let (header, errors) = (json!({"cluster_id": 10, "member_id": ID}), [format!("memberID:{ID} alarm:NOSPACE ")]);
        json!([{"Status": {"header": header, "leader": leader, "dbSize": 4000, "errors": errors}}]).to_string()
    };
    node.answers("endpoint status", &status(0));
    assert!(!read().has_quorum() && read().has_alarm(NOSPACE) && node.calls("member list").is_empty());

    node.answers("endpoint status", &status(ID));
    node.answers("member list", &json!({"members": [{"ID": ID, "name": NODE}, {"ID": 2, "name": "cp2"}]}).to_string());
    let etcd = read();
    let leader = etcd.leader().unwrap();
    let told = leader.status.as_ref().unwrap();
    assert_eq!((leader.id.as_deref(), told.quota, told.free_disk), (Some("fedcba9876543211"), Some(4096), Some(5120)));
    assert!(etcd.has_quorum() && etcd.on("cp2").unwrap().status.is_none());
}

#[test]
fn a_member_that_listens_on_every_address_is_asked_on_loopback() {
    let cases = [("0.0.0.0", "127.0.0.1"), ("[::]", "127.0.0.1"), ("10.0.0.0", "10.0.0.0"), ("[::1]", "[::1]")];
    for (listens, asked) in cases {
        let node = Scratch::new();
        node.start("etcd", &[format!("--listen-client-urls=https://{listens}:2379,https://192.0.2.11:2379")]);
        assert_eq!(node.sh("client_url_of \"$(pid_of etcd)\"").unwrap().trim(), format!("https://{asked}:2379"));
    }
}

pub fn a_dead_endpoint_of_an_external_etcd_hides_no_other(node: &Scratch) {
    let endpoints = "['https://192.0.2.1:2379', 'https://192.0.2.2:2379']";
    let resolved =
        file(&format!("kubeadm: {{cluster: {{etcd: {{local: null, external: {{endpoints: {endpoints}}}}}}}}}"));
    let status = json!({"header": {"member_id": ID.to_string()}, "leader": ID.to_string(), "dbSize": "4000"});
    node.answers("maintenance", &status.to_string());
    node.answers("get --raw", "etcd_server_quota_backend_bytes 2.147483648e+09\n");
    node.answers("member/list", &json!({"members": [{"ID": ID.to_string(), "name": "one"}]}).to_string());
    node.refuses("192.0.2.2", "connection refused\n");
    let etcd = Etcd::read(&connect(node), resolved.cluster.as_ref().unwrap());
    let leader = etcd.leader().unwrap();
    assert_eq!((&*leader.name, leader.status.as_ref().unwrap().quota), ("one", Some(2 << 30)));
    assert_eq!(etcd.members[1].silence.as_deref(), Some("connection refused"));
}

pub fn history_is_dropped_once_and_no_alarm_but_nospace_is_disarmed(node: &Scratch) {
    let run = |path: &'static str, args: &[&str]| node.sh_then("", &Call::new(script(path)).args(args));
    node.start_etcd();
    node.refuses("compaction", "Error: etcdserver: mvcc: required revision has been compacted\n");
    assert_eq!(run("execute/defrag/compact.sh", &["90", "1000"]).unwrap(), "");
    assert_eq!(node.calls("compaction --physical --command-timeout 90s 1000").len(), 1);
    node.refuses("compaction", "Error: context deadline exceeded\n");
    assert!(run("execute/defrag/compact.sh", &["90", "1000"]).unwrap_err().ends_with("deadline exceeded"));

    node.answers("defrag", "Finished defragmenting\n");
    assert_eq!(run("execute/defrag/defragment.sh", &["90"]).unwrap(), "");
    assert_eq!(node.calls("defrag --command-timeout 90s").len(), 1);

    node.answers("alarm list", "memberID:1 alarm:NOSPACE \nmemberID:2 alarm:CORRUPT \n");
    assert!(run("execute/defrag/disarm.sh", &["90"]).unwrap_err().contains("CORRUPT"));
    assert!(node.calls("alarm disarm").is_empty());
    node.answers("alarm list", "memberID:1 alarm:NOSPACE \n");
    assert_eq!(run("execute/defrag/disarm.sh", &["90"]).unwrap(), "");
    assert_eq!(node.calls("alarm disarm").len(), 1);
}
