//! The scripts that work on certificates and kubeconfigs.

use burgee::plan::{Action, CertificateStep, Listener};
use serde_json::json;

use super::harness::{NODE, Scratch};
use super::steps::{arm, renewal_timer};

const PKI: &str = "/etc/kubernetes/pki";
const PAIR: [&str; 2] = ["/etc/kubernetes/pki/apiserver.crt", "/etc/kubernetes/pki/apiserver.key"];
const KUBELET_CONF: &str = "/etc/kubernetes/kubelet.conf";
const KUBECONFIG: &str = "clusters:\n- cluster:\n    certificate-authority-data: Q0E=\n    server: https://old:6443\n";
const RENEWAL: &str = "burgee-renew.service";
const NEW_URL: &str = "https://new.example.com:6443";

fn perform(node: &Scratch, step: CertificateStep) -> Result<(), String> {
    node.perform([Action::from(step)])
}

fn arm_with_old_pair(node: &Scratch) {
    PAIR.iter().for_each(|path| node.write(path, "old"));
    node.perform([Action::Arm(arm(&[]))]).unwrap();
}

#[test]
fn a_renewal_must_change_the_certificate_and_its_key_is_kept_too() {
    let node = Scratch::new();
    arm_with_old_pair(&node);
    let certificates = [("apiserver".to_owned(), PAIR[0].to_owned())].into();
    let renew = CertificateStep::RenewCertificates { certificates, config: String::new() };
    node.answers("certs renew", "Detected external ca\n");
    let refusal = perform(&node, renew.clone()).unwrap_err();
    assert_eq!(refusal, format!("kubeadm has not renewed {}: Detected external ca", PAIR[0]));

    PAIR.iter().for_each(|path| node.writes("certs renew apiserver", path, "new"));
    perform(&node, renew).unwrap();
    node.perform([Action::Revert]).unwrap();
    assert_eq!(PAIR.map(|path| node.read(path)), ["old"; 2]);
}

pub fn a_certificate_is_reissued_aside_and_then_moved_in(node: &Scratch) {
    arm_with_old_pair(node);
    node.set_mode(PAIR[1], 0o600);
    let reissue = CertificateStep::ReissueCertificate { folder: PKI.into(), names: Vec::new(), config: String::new() };
    node.refuses("certs apiserver", "I0101 noise\nthe name is invalid\n");
    assert_eq!(perform(node, reissue.clone()).unwrap_err(), "kubeadm init phase: the name is invalid");
    assert_eq!(PAIR.map(|path| node.read(path)), ["old"; 2]);

    node.answers("certs apiserver", "");
    PAIR.iter().for_each(|path| node.writes("certs apiserver", &path.replace(PKI, CertificateStep::SCRATCH), "new"));
    perform(node, reissue).unwrap();
    assert_eq!(PAIR.map(|path| node.read(path)), ["new"; 2]);
    assert_eq!(PAIR.map(|path| node.mode(path)), [0o644, 0o600]);
    assert!(!node.has(CertificateStep::SCRATCH));
    node.perform([Action::Revert]).unwrap();
    assert_eq!(PAIR.map(|path| node.read(path)), ["old"; 2]);
}

pub fn a_kubelet_is_bootstrapped_with_credentials_that_are_then_taken_away(node: &Scratch) {
    const BOOTSTRAP: &str = "/etc/kubernetes/bootstrap-kubelet.conf";
    const CURRENT: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";
    node.start_api_server();
    node.write("/etc/kubernetes/admin.conf", KUBECONFIG);
    node.write(KUBELET_CONF, KUBECONFIG);
    node.write(CURRENT, "expired");
    node.answers("config view", "lab");
    node.answers("token create", "abcdef.0123456789abcdef\n");
    node.answers("--client-name system:node:cp1", "users:\n- user:\n    client-key-data: S0VZ\n");

    let ways = [(None, "token: abcdef.0123456789abcdef"), (Some(String::new()), "client-key-data: S0VZ")];
    for (config, credentials) in ways {
        let (kubeconfig, bootstrap, current) = (KUBELET_CONF.into(), BOOTSTRAP.into(), CURRENT.into());
        let kubelet = node.process("kubelet");
        node.perform([Action::Arm(arm(&[]))]).unwrap();
        perform(node, CertificateStep::BootstrapKubelet { kubeconfig, bootstrap, current, config }).unwrap();
        let end = format!("    server: https://old:6443\nusers:\n- name: kubelet\n  user:\n    {credentials}\n");
        assert!(node.read(BOOTSTRAP).ends_with(&end) && node.mode(BOOTSTRAP) == 0o600, "{}", node.read(BOOTSTRAP));
        assert!(!node.has(KUBELET_CONF) && !node.has(CURRENT) && node.process("kubelet") != kubelet);

        perform(node, CertificateStep::EndBootstrap { bootstrap: BOOTSTRAP.into() }).unwrap();
        assert!(!node.has(BOOTSTRAP));
        node.perform([Action::Revert]).unwrap();
        assert_eq!([node.read(KUBELET_CONF), node.read(CURRENT)], [KUBECONFIG, "expired"]);
    }
    assert_eq!(node.calls("local.conf config set-cluster lab --server https://127.0.0.1:6443").len(), 1);
    let deleted = "kube delete secret bootstrap-token-abcdef --namespace=kube-system --ignore-not-found";
    assert_eq!(node.calls("kube delete"), [deleted]);
}

pub fn only_the_server_changes_in_cluster_info(node: &Scratch) {
    let repoint = || perform(node, CertificateStep::RepointClusterInfo { url: NEW_URL.into() });
    node.start_api_server();
    repoint().unwrap();
    node.answers("get -n kube-public", "{}");
    assert_eq!(repoint().unwrap_err(), "cluster-info is not laid out as kubeadm writes it");
    assert!(node.calls("kube patch").is_empty());

    node.answers("get -n kube-public", KUBECONFIG);
    repoint().unwrap();
    let patch = burgee::observe::document("patch", format!("{}\n", node.inputs("kube patch")[0]).as_bytes()).unwrap();
    assert_eq!(patch.to_json(), json!({"data": {"kubeconfig": KUBECONFIG.replace("https://old:6443", NEW_URL)}}));
}

pub fn a_listener_is_trusted_only_for_the_very_certificate(node: &Scratch) {
    let served = |listener| perform(node, CertificateStep::AwaitCertificate { listener, path: PAIR[0].into() });
    node.start_api_server();
    node.start_etcd();
    for listener in [Listener::ApiServer, Listener::EtcdClients, Listener::EtcdPeers] {
        served(listener).unwrap();
    }
    let calls = node.calls(&format!("--certificate-authority {}", PAIR[0]));
    let places = ["kube --", "--server https://127.0.0.1:2379 ", "--server https://192.0.2.11:2380 "];
    assert!(calls.len() == 3 && calls.iter().zip(places).all(|(call, place)| call.contains(place)), "{calls:?}");

    node.refuses("get --raw /version", "unknown authority");
    assert!(served(Listener::EtcdPeers).unwrap_err().ends_with("is not served: unknown authority"));
}

pub fn an_endpoint_is_proved_by_an_answer_or_a_refusal_with_either_client(node: &Scratch) {
    let check = || {
        perform(
            node,
            CertificateStep::AwaitEndpoint { url: NEW_URL.into(), by_name: true, kubeconfig: KUBELET_CONF.into() },
        )
    };
    let try_each_answer = |words: &str| {
        check().unwrap();
        node.refuses(words, "Error from server (Forbidden)\n");
        check().unwrap();
        node.refuses(words, "x509: it is valid for other names\nTo see the stack trace\n");
        assert!(check().unwrap_err().ends_with(":6443: x509: it is valid for other names"));
    };
    node.write(KUBELET_CONF, KUBECONFIG);
    try_each_answer(&format!("--server {NEW_URL} --tls-server-name new.example.com"));
    node.remove("/usr/bin/kubectl");
    try_each_answer("kubeadm token list");
    let end = format!("    server: \"{NEW_URL}\"\n    tls-server-name: \"new.example.com\"");
    assert!(node.inputs("kubeadm token list")[0].ends_with(&end));
}

pub fn a_request_is_approved_as_it_was_read(node: &Scratch) {
    node.start_api_server();
    perform(node, CertificateStep::Approve { request: "csr-1".into(), object: json!({"metadata": {"uid": "7"}}) })
        .unwrap();
    let path = "/apis/certificates.k8s.io/v1/certificatesigningrequests/csr%2D1/approval";
    let sent = &node.inputs(&format!("kube replace --raw {path}"))[0];
    assert!(sent.contains(r#""uid":"7""#) && sent.contains("Approved"), "{sent}");
}

fn start_control_plane(node: &Scratch) {
    node.start_api_server();
    node.start_etcd();
    for component in ["kube-controller-manager", "kube-scheduler"] {
        node.start(component, &["--v=2"]);
    }
    node.write(PAIR[0], "old");
    node.writes("certs renew all", PAIR[0], "new");
    node.answers("get nodes", NODE);
    node.answers("pod kube-apiserver-cp1", "192.0.2.11:6443");
}

pub fn the_monthly_renewal_takes_its_turn_and_restarts_all_but_etcd(node: &Scratch) {
    start_control_plane(node);
    node.perform(renewal_timer(true)).unwrap();
    let said = node.run_service(RENEWAL).unwrap();
    assert_eq!(said, "restarted kube-apiserver\nrestarted kube-controller-manager\nrestarted kube-scheduler\n");
    assert_eq!((node.read(PAIR[0]).as_str(), node.calls("kill -TERM").len()), ("new", 3));
    assert!(node.inputs("kube create")[0].contains("burgee-renewal"));
    assert_eq!(node.calls("").last().unwrap(), "kube delete -n kube-system lease burgee-renewal");
}

#[test]
fn nothing_is_renewed_unless_the_cluster_can_spare_the_node() {
    let obstacles = [
        ("kube create", "another node is still renewing", 0),
        ("--server https://192.0.2.11:6443", "the API server on cp1 is not ready", 1),
        ("endpoint health", "a member of etcd is not healthy", 1),
    ];
    let install = renewal_timer(true);
    for (words, reason, leases_given_back) in obstacles {
        let node = Scratch::new();
        start_control_plane(&node);
        node.perform(install.clone()).unwrap();
        node.refuses(words, "no\n");
        assert_eq!(node.run_service(RENEWAL).unwrap_err(), format!("{reason}; nothing was renewed"));
        assert_eq!((node.read(PAIR[0]).as_str(), node.calls("kube delete").len()), ("old", leases_given_back));
    }
    let node = Scratch::new();
    node.perform(install.into_iter().chain([Action::Arm(arm(&[]))])).unwrap();
    assert_eq!(node.run_service(RENEWAL).unwrap_err(), "a change is pending on this node; nothing was renewed");
}
