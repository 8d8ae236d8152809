//! What one member answers. etcdctl and the HTTP gateway print the same JSON, but for how they write numbers.

use std::time::Duration;

use serde_json::Value as Json;

use super::{EtcdMember, MemberStatus};
use crate::model::cluster::{Cluster, Node};
use crate::remote::{Call, Error, Fleet, Records, script};

const DEFAULT_QUOTA: u64 = 2 << 30;
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Answer {
    pub member: EtcdMember,
    /// Every member's alarms, each with that member's id.
    pub alarms: Vec<(String, String)>,
    /// Empty without a quorum.
    pub listed: Vec<Listed>,
}

/// An entry of etcd's list of members.
#[derive(Clone)]
pub struct Listed {
    pub id: String,
    pub name: String,
    pub peer_urls: Vec<String>,
    pub client_urls: Vec<String>,
    pub is_learner: bool,
}

impl Answer {
    pub fn of_node(fleet: &Fleet, node: &str) -> Self {
        let member = EtcdMember { name: node.to_owned(), node: Some(node.to_owned()), ..EtcdMember::default() };
        let records = match fleet.ask(node, &Call::new(script!("etcd")).timeout(PATIENCE)) {
            Ok(records) => records,
            Err(error) => return Self::silent(member, error.to_string()),
        };
        let name = last_word(&records, "cmdline", "--name=").unwrap_or(member.name.clone());
        let written = last_word(&records, "cmdline", "--quota-backend-bytes=")
            .or_else(|| last_word(&records, "environment", "ETCD_QUOTA_BACKEND_BYTES="));
        // A negative quota turns it off.
        let quota = match written.and_then(|text| text.parse::<i64>().ok()) {
            None | Some(0) => Some(DEFAULT_QUOTA),
            Some(bytes) => u64::try_from(bytes).ok(),
        };
        let known = MemberStatus { quota, free_disk: records.parsed("free"), ..MemberStatus::default() };
        let (status, list) = (json(&records, "status", ""), json(&records, "members", ""));
        Self::of(EtcdMember { name, ..member }, known, &status[0]["Status"], &list)
    }

    /// `external` is kubeadm's `etcd.external`. The first node that can be reached does the asking.
    pub fn of_endpoints(fleet: &Fleet, nodes: &[&str], external: &Json) -> Vec<Self> {
        let endpoints = texts(&external["endpoints"]);
        let files = ["caFile", "certFile", "keyFile"].map(|field| external[field].as_str().unwrap_or_default());
        let call = Call::new(script!("external_etcd")).args(files).args(&endpoints).timeout(PATIENCE);
        let mut answer = Err(Error::Failed("no control-plane node could ask it".into()));
        for node in nodes {
            answer = fleet.ask(node, &call);
            if answer.as_ref().is_ok_and(|records| records.all("status").next().is_some()) {
                break;
            }
        }
        let of_endpoint = |(number, endpoint): (usize, String)| {
            let member = EtcdMember { name: endpoint, ..EtcdMember::default() };
            match &answer {
                Ok(records) => Self::of_endpoint(member, records, &number.to_string()),
                Err(error) => Self::silent(member, error.to_string()),
            }
        };
        endpoints.into_iter().enumerate().map(of_endpoint).collect()
    }

    fn of_endpoint(member: EtcdMember, records: &Records, number: &str) -> Self {
        let text = |kind: &str| Some(String::from_utf8_lossy(records.named(kind, number)?).trim().to_owned());
        if let Some(said) = text("silence") {
            return Self::silent(member, said);
        }
        let gauge = text("quota").and_then(|line| line.rsplit(' ').next()?.parse::<f64>().ok());
        let quota = gauge.filter(|bytes| *bytes > 0.0).map(|bytes| bytes as u64);
        let known = MemberStatus { quota, ..MemberStatus::default() };
        Self::of(member, known, &json(records, "status", number), &json(records, "members", number))
    }

    fn of(member: EtcdMember, known: MemberStatus, status: &Json, list: &Json) -> Self {
        let header = &status["header"];
        let id = number(&header["member_id"]);
        if id == 0 {
            return Self::silent(member, "its answer is not etcd's".into());
        }
        let listed: Vec<Listed> = list["members"].as_array().into_iter().flatten().map(Listed::of).collect();
        let member = EtcdMember {
            id: Some(hexadecimal(id)),
            is_learner: status["isLearner"] == true,
            status: Some(MemberStatus {
                cluster_id: hexadecimal(number(&header["cluster_id"])),
                is_leader: number(&status["leader"]) == id,
                has_quorum: !listed.is_empty(),
                revision: number(&header["revision"]),
                version: status["version"].as_str().unwrap_or_default().to_owned(),
                size: number(&status["dbSize"]),
                size_in_use: number(&status["dbSizeInUse"]),
                ..known
            }),
            ..member
        };
        Self { member, alarms: texts(&status["errors"]).iter().filter_map(|text| alarm(text)).collect(), listed }
    }

    fn silent(member: EtcdMember, said: String) -> Self {
        Self { member: EtcdMember { silence: Some(said), ..member }, ..Self::default() }
    }
}

impl Listed {
    fn of(entry: &Json) -> Self {
        Self {
            id: hexadecimal(number(&entry["ID"])),
            name: entry["name"].as_str().unwrap_or_default().to_owned(),
            peer_urls: texts(&entry["peerURLs"]),
            client_urls: texts(&entry["clientURLs"]),
            is_learner: entry["isLearner"] == true,
        }
    }

    /// kubeadm names a member after its node, and Kubespray does not.
    pub fn node_in<'a>(&self, cluster: &'a Cluster) -> Option<&'a str> {
        let hosts: Vec<&str> = self.peer_urls.iter().filter_map(|url| host(url)).collect();
        let is_at = |node: &&Node| node.addresses.iter().any(|address| hosts.contains(&&*address.to_string()));
        let named = cluster.nodes.iter().find(|node| node.name == self.name);
        named.or_else(|| cluster.nodes.iter().find(is_at)).map(|node| &*node.name)
    }

    /// A member that is silent has given no id, and is known by where it was looked for.
    pub fn is(&self, member: &EtcdMember, node: Option<&str>) -> bool {
        match (&member.id, &member.node) {
            (Some(id), _) => *id == self.id,
            (None, Some(own)) => node == Some(own.as_str()),
            (None, None) => self.client_urls.iter().any(|url| url == member.name.trim_end_matches('/')),
        }
    }
}

/// Reads `memberID:7 alarm:NOSPACE`.
fn alarm(text: &str) -> Option<(String, String)> {
    let field = |name: &str| text.split_whitespace().find_map(|word| word.strip_prefix(name));
    let id = field("memberID:").and_then(|id| id.parse().ok()).unwrap_or_default();
    Some((hexadecimal(id), field("alarm:")?.to_owned()))
}

fn host(url: &str) -> Option<&str> {
    let (host, _port) = url.split_once("://")?.1.rsplit_once(':')?;
    Some(host.trim_matches(['[', ']']))
}

/// What follows `prefix` in the last word that has it, where NUL ends each word.
fn last_word(records: &Records, kind: &str, prefix: &str) -> Option<String> {
    records.text(kind)?.rsplit('\0').find_map(|word| word.strip_prefix(prefix)).map(str::to_owned)
}

fn json(records: &Records, kind: &str, name: &str) -> Json {
    records.named(kind, name).and_then(|text| serde_json::from_slice(text).ok()).unwrap_or_default()
}

/// A zero is left out.
fn number(value: &Json) -> u64 {
    value.as_u64().or_else(|| value.as_str()?.parse().ok()).unwrap_or_default()
}

fn texts(list: &Json) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Json::as_str).map(str::to_owned).collect()
}

fn hexadecimal(id: u64) -> String {
    format!("{id:x}")
}
