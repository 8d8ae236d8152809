//! Certificates and kubeconfigs on the simulated nodes. They are real X.509, with signatures that nothing checks.
//!
//! A kubeconfig is its server on one line, and then its certificate.

use burgee::catalog::Component;
use burgee::observe::{Certificate, document};
use burgee::remote::{Call, Records};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, PublicKeyData, SignatureAlgorithm, SigningKey};
use serde_json::Value as Json;

use super::node::RUN_AGAIN;
use super::{Node, World, input};

pub const DAY: i64 = 86400;
pub const PKI: &str = "/etc/kubernetes/pki";
pub const KUBELET_CONF: &str = "/etc/kubernetes/kubelet.conf";
pub const KUBELET_CLIENT: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";
pub const KUBELET_SERVING: &str = "/var/lib/kubelet/pki/kubelet.crt";
pub const BALANCER: &str = "https://172.30.0.1:6443";
pub const CHANGING: [&str; 8] =
    ["renew", "reissue", "discard", "bootstrap", "repoint", "cluster_info", "timer", "approve"];
const YEAR: i64 = 365 * DAY;
const TIMER_LINK: &str = "/etc/enabled/burgee-renew.timer";
const AUTHORITIES: [(&str, &[&str]); 3] = [
    ("ca", &["apiserver", "apiserver-kubelet-client"]),
    ("front-proxy-ca", &["front-proxy-client"]),
    ("etcd/ca", &["apiserver-etcd-client", "etcd/server", "etcd/peer", "etcd/healthcheck-client"]),
];

/// What the cluster has beside its nodes' files.
#[derive(Clone, Default)]
pub struct Pki {
    /// The URLs that lead to the API.
    pub endpoints: Vec<String>,
    pub cluster_info: String,
    pub tokens: usize,
    pub requests: Vec<Json>,
}

struct NoKey;

impl PublicKeyData for NoKey {
    fn der_bytes(&self) -> &[u8] {
        &[0; 32]
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        &rcgen::PKCS_ED25519
    }
}

impl SigningKey for NoKey {
    fn sign(&self, _: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        Ok(vec![0; 64])
    }
}

fn named(common_name: &str, names: &[String]) -> CertificateParams {
    let mut params = CertificateParams::new(names).unwrap();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params
}

/// It lasts a year. One that is its own issuer is a CA.
pub fn sign(subject: &str, issuer: &str, names: &[String], end: i64) -> String {
    let mut params = named(subject, names);
    let time = |seconds: i64| rcgen::date_time_ymd(1970, 1, 1) + std::time::Duration::from_secs(seconds as u64);
    (params.not_before, params.not_after, params.serial_number) = (time(end - YEAR), time(end), Some(1.into()));
    params.is_ca = if subject == issuer { IsCa::Ca(BasicConstraints::Unconstrained) } else { IsCa::NoCa };
    params.signed_by(&NoKey, &Issuer::new(named(issuer, &[]), NoKey)).unwrap().pem()
}

pub fn request(common_name: &str, organization: &str, names: &[&str]) -> String {
    let mut params = named(common_name, &names.iter().map(ToString::to_string).collect::<Vec<_>>());
    params.distinguished_name.push(DnType::OrganizationName, organization);
    params.serialize_request(&NoKey).unwrap().pem().unwrap()
}

impl Node {
    pub fn certificate(&self, path: &str) -> Option<Certificate> {
        Certificate::parse(self.text(path).as_bytes())
    }

    pub fn server(&self, kubeconfig: &str) -> String {
        self.text(kubeconfig).lines().next().unwrap_or_default().to_owned()
    }

    pub fn api_names(&self) -> Vec<String> {
        self.certificate(&format!("{PKI}/apiserver.crt")).unwrap().names.iter().map(ToString::to_string).collect()
    }

    /// Writes a file that is older than any process.
    pub fn set(&mut self, path: &str, text: String) {
        self.put(path, text.into(), 0o600, 0);
    }

    /// Signs what is in a file again, to end at another time.
    pub fn set_end(&mut self, path: &str, end: i64) {
        let (old, text) = (self.certificate(path).unwrap(), self.text(path));
        let names: Vec<String> = old.names.iter().map(ToString::to_string).collect();
        let pem = sign(&old.subject["CN=".len()..], &old.issuer["CN=".len()..], &names, end);
        self.set(path, format!("{}{pem}", &text[..text.find("-----").unwrap()]));
    }

    /// Every file with a certificate that is no CA.
    pub fn leaves(&self) -> Vec<String> {
        let candidates =
            self.files.keys().filter(|path| [".crt", ".conf", ".pem"].iter().any(|end| path.ends_with(end)));
        candidates.filter(|path| self.certificate(path).is_some_and(|it| !it.is_authority)).cloned().collect()
    }

    fn is_valid(&self, name: &str, now: u64) -> bool {
        self.certificate(&format!("{PKI}/{name}.crt")).is_some_and(|it| it.not_after > now as i64)
    }

    fn make_kubelet_certificates(&mut self, now: u64) {
        for (path, issuer) in [(KUBELET_CLIENT, "ca"), (KUBELET_SERVING, "node-ca@1")] {
            if !self.files.contains_key(path) {
                self.set(path, sign(&self.name, issuer, &[], now as i64 + YEAR));
            }
        }
    }

    fn describe_certificates(&self) -> String {
        let mut said = String::new();
        for (path, file) in &self.files {
            let kind = match &**path {
                KUBELET_CLIENT => "kubelet-client",
                KUBELET_SERVING => "kubelet-serving",
                _ => "certificate",
            };
            if file.content.ends_with(b"END CERTIFICATE-----\n") {
                said += &Records::line(kind, path, &file.content);
            }
            if file.content.starts_with(b"https://") {
                said += &Records::line("server", path, self.server(path));
            }
            if path.ends_with("/controller-manager.conf") || path.ends_with("/scheduler.conf") {
                said += &self.describe_file(path, false);
            }
            said.extend(path.strip_suffix(".key").map(|stem| Records::line("has-key", &format!("{stem}.crt"), "")));
            said.extend(path.contains("/system/burgee-renew").then(|| self.describe_file(path, true)));
        }
        said.extend(self.files.contains_key(&format!("{PKI}/apiserver.crt")).then(|| Records::line("pki", "", PKI)));
        said.extend(self.files.contains_key(TIMER_LINK).then(|| Records::line("renewal-timer", "", "yes")));
        said
    }
}

impl World {
    /// Gives the nodes what kubeadm would have, 100 days ago.
    pub fn with_certificates(mut self) -> Self {
        let (made, end) = (self.clock - 100 * DAY as u64, self.clock as i64 + 265 * DAY);
        for (number, node) in (11..).zip(self.nodes.values_mut()) {
            let (address, is_control_plane) = (format!("172.30.0.{number}"), node.is_serving());
            let local = format!("https://{address}:6443");
            let unit = "/usr/lib/systemd/system/kubelet.service";
            let flags = "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig";
            node.set(unit, node.text(unit).replace("--kubeconfig", flags));
            node.start_kubelet(self.clock - 50);
            node.set(&format!("{PKI}/ca.crt"), sign("ca", "ca", &[], end + 9 * YEAR));
            node.set(KUBELET_CONF, format!("{}\n", if is_control_plane { &local } else { BALANCER }));
            node.make_kubelet_certificates(made);
            if !is_control_plane {
                continue;
            }
            let own = "kubernetes kubernetes.default kubernetes.default.svc kubernetes.default.svc.cluster.local";
            let own = own.split(' ').chain(["10.96.0.1", "172.30.0.1", &address, &node.name]);
            let own: Vec<String> = own.map(String::from).collect();
            for (authority, leaves) in AUTHORITIES {
                node.set(&format!("{PKI}/{authority}.crt"), sign(authority, authority, &[], end + 9 * YEAR));
                node.set(&format!("{PKI}/{authority}.key"), "a key".into());
                for leaf in leaves {
                    let names = if *leaf == "apiserver" { &own[..] } else { &[] };
                    node.set(&format!("{PKI}/{leaf}.crt"), sign(leaf, authority, names, end));
                }
            }
            for (name, server) in [("admin", BALANCER), ("controller-manager", &local), ("scheduler", &local)] {
                node.set(&format!("/etc/kubernetes/{name}.conf"), format!("{server}\n{}", sign(name, "ca", &[], end)));
            }
        }
        self.api.object("configmap", "kube-proxy")["data"]["kubeconfig.conf"] =
            format!("clusters:\n- cluster:\n    server: {BALANCER}\n").into();
        self.pki = Pki { endpoints: vec![BALANCER.into()], cluster_info: BALANCER.into(), ..Pki::default() };
        self
    }

    /// A member needs its own certificate and a majority of valid peers, and an API server needs its member.
    fn ailments(&self, name: &str) -> String {
        let members = || self.nodes.values().filter(|it| it.processes.contains_key(&Component::Etcd));
        let has_quorum = members().filter(|it| it.is_valid("etcd/peer", self.clock)).count() * 2 > members().count();
        let etcd = members().count() == 0 || (has_quorum && self.nodes[name].is_valid("etcd/peer", self.clock));
        let api = etcd && self.nodes[name].is_valid("apiserver", self.clock);
        let ailing = [("etcd", etcd), ("kube-apiserver", api)].into_iter().filter(|(_, is_well)| !is_well);
        ailing.map(|(component, _)| Records::line("unhealthy", component, "x509: certificate has expired")).collect()
    }

    /// As [`World::answer`], on nodes that may have certificates.
    pub(super) fn answer_with_certificates(&mut self, name: &str, call: &Call) -> Result<String, String> {
        if !self.nodes[name].files.contains_key(KUBELET_CLIENT) {
            return self.answer(name, call);
        }
        let args: Vec<&str> = call.args.iter().map(String::as_str).collect();
        match (call.script.name, &args[..]) {
            ("machine", _) => {
                return Ok(self.answer(name, call)? + &self.nodes[name].describe_certificates() + &self.ailments(name));
            }
            ("probe", _) => return Ok(self.answer(name, call)? + &self.ailments(name)),
            ("restart", ["kubelet"]) => {
                self.nodes.get_mut(name).unwrap().make_kubelet_certificates(self.clock);
                return self.answer(name, call);
            }
            ("served", _) => {}
            ("endpoint", [_, url, host]) => {
                let is_named = |node: &Node| !node.is_serving() || node.api_names().iter().any(|it| it == host);
                (self.pki.endpoints.iter().any(|it| it == url)).then_some(()).ok_or("connection refused")?;
                assert!(self.nodes.values().all(is_named), "{host} is used before every certificate has it");
            }
            ("cluster_info", [url]) => self.pki.cluster_info = url.to_string(),
            ("token", _) => {
                self.pki.tokens += 1;
                return Ok(Records::line("token", "", "abcdef.0123456789abcdef"));
            }
            ("end_bootstrap", [path]) => {
                let file = self.nodes.get_mut(name).unwrap().files.remove(*path);
                return Ok(file
                    .iter()
                    .map(|it| Records::line("token-id", "", &it.content[..it.content.len().min(6)]))
                    .collect());
            }
            ("kubectl", ["delete", "secret", "bootstrap-token-abcdef", ..]) => self.pki.tokens -= 1,
            ("kubectl", ["get", "csr", ..]) => return Ok(serde_json::json!({"items": self.pki.requests}).to_string()),
            ("approve", _) => {
                let approved: Json = serde_json::from_slice(input(call, "request.json")).unwrap();
                *self.pki.requests.iter_mut().find(|it| it["metadata"] == approved["metadata"]).unwrap() =
                    approved.clone();
            }
            ("timer", ["true"]) => self.nodes.get_mut(name).unwrap().set(TIMER_LINK, String::new()),
            ("timer", _) => drop(self.nodes.get_mut(name).unwrap().files.remove(TIMER_LINK)),
            (script, _) if CHANGING.contains(&script) => self.change_files(name, call, &args)?,
            _ => return self.answer(name, call),
        }
        Ok(Records::line("now", "", (self.clock * 1000).to_string()))
    }

    fn change_files(&mut self, name: &str, call: &Call, args: &[&str]) -> Result<(), String> {
        self.clock += 1;
        let (node, now) = (self.nodes.get_mut(name).unwrap(), self.clock);
        match (call.script.name, args) {
            ("renew", pairs) => {
                for pair in pairs.chunks(2) {
                    node.keep(pair[1])?;
                    node.set_end(pair[1], now as i64 + YEAR);
                    node.put(pair[1], node.text(pair[1]).into(), 0o600, now);
                }
            }
            ("reissue", [folder, _]) => {
                let config = str::from_utf8(input(call, "kubeadm.yaml")).unwrap().split_once("---\n").unwrap().1;
                let names =
                    document("kubeadm.yaml", config.as_bytes()).unwrap().to_json()["apiServer"]["certSANs"].take();
                let (names, path): (Vec<String>, _) =
                    (serde_json::from_value(names).unwrap(), format!("{folder}/apiserver.crt"));
                node.keep(&path)?;
                node.set(&path, sign("apiserver", "ca", &names, now as i64 + YEAR));
            }
            ("discard", paths) => {
                paths.iter().try_for_each(|path| node.keep(path))?;
                node.files.retain(|path, _| !paths.contains(&&**path));
            }
            ("bootstrap", [_, _, bootstrap, current]) => {
                [bootstrap, current].into_iter().try_for_each(|path| node.keep(path))?;
                node.set(bootstrap, String::from_utf8_lossy(input(call, "token")).into());
                node.files.remove(*current);
                node.make_kubelet_certificates(now);
                node.start_kubelet(now);
            }
            ("repoint", [url, components, pairs @ ..]) => {
                for pair in pairs.chunks(2) {
                    if !node.text(pair[0]).contains(pair[1]) {
                        return Err(format!("{} has changed since it was read; {RUN_AGAIN}", pair[0]));
                    }
                    node.keep(pair[0])?;
                    node.set(pair[0], node.text(pair[0]).replacen(pair[1], url, 1));
                }
                for component in components.split_whitespace().filter_map(Component::named) {
                    node.restart(component, now);
                }
            }
            other => panic!("the simulated node cannot run {other:?}"),
        }
        Ok(())
    }
}
