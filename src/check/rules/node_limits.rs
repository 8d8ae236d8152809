//! What the controller manager allows each node, held against the kubelets: a range of pod addresses, and a time in
//! which to be heard from.

use std::collections::HashMap;

use ipnet::IpNet;

use super::subnets::{INVALID_SUBNET, allocates, mask_size, subnet};
use super::*;
use crate::check::subject::DEFAULT;
use crate::model::{Group, Setting, Settings};

pub static POD_RANGE_TOO_SMALL: Code = Code {
    name: "pod-range-too-small",
    summary: "a node's pod range has fewer addresses than `maxPods`, or the subnet fewer ranges than nodes",
    details: "The controller manager gives each node one range of the pod subnet, a /24 unless `node-cidr-mask-size` \
              says otherwise. Pods beyond its addresses are scheduled and never start, and a node that gets no \
              range runs no pod network. Ignore this if the network plugin hands out addresses by itself.",
    example: kubeadm_example!(
        "networking: {podSubnet: 10.244.0.0/16}",
        "---",
        "apiVersion: kubelet.config.k8s.io/v1beta1",
        "kind: KubeletConfiguration",
        "maxPods: 300",
    ),
};

pub static HEARTBEAT_TOO_SLOW: Code = Code {
    name: "heartbeat-too-slow",
    summary: "the controller manager gives up on a node between two of its heartbeats",
    details: "A kubelet renews its lease after a quarter of `nodeLeaseDurationSeconds`, and posts its status as \
              often as a written `nodeStatusUpdateFrequency` says. If `node-monitor-grace-period` is no longer than \
              that, healthy nodes turn NotReady again and again, and their pods leave their services.",
    example: flag_example!("controllerManager:", "node-monitor-grace-period" = "10s"),
};

/// An IPv4 pod subnet, and the length of the prefix that each node gets of it.
struct Ranges<'a> {
    subnet: Value<'a>,
    net: IpNet,
    mask: Option<Value<'a>>,
    length: u8,
}

pub fn check(resolved: &Resolved, findings: &mut Vec<Finding>) {
    let component = Component::ControllerManager;
    let Some(settings) = resolved.groups.iter().find_map(|group| group.components.get(&component)) else { return };
    let manager = Subject::new(resolved, component, settings);
    let is_sound = !findings.iter().any(|finding| *finding.code == INVALID_SUBNET);
    if is_sound && let Some(ranges) = Ranges::of(&manager) {
        let node_count = resolved.groups.iter().map(|group| group.nodes.len()).sum();
        findings.extend(ranges.too_few(node_count));
        findings.extend(of_kubelets(resolved, |kubelet| ranges.too_small(kubelet)));
    }
    if let Some(grace) = manager.value("node-monitor-grace-period") {
        findings.extend(of_kubelets(resolved, |kubelet| too_slow(kubelet, &grace)));
    }
}

/// One finding for each written line, with all the nodes that it is about.
fn of_kubelets(resolved: &Resolved, judge: impl Fn(&Settings) -> Option<Finding>) -> Vec<Finding> {
    let (mut findings, mut index_of) = (Vec::<Finding>::new(), HashMap::new());
    let judge_group = |group: &Group| {
        let kubelet = group.components.get(&Component::Kubelet)?;
        kubelet.launch.config.as_ref()?;
        judge(kubelet).filter(|finding| finding.origin.is_written())
    };
    for group in &resolved.groups {
        let Some(finding) = judge_group(group) else { continue };
        let place = finding.origin.place.as_ref().map(|place| (place.path().to_owned(), place.bytes()));
        let index = *index_of.entry(place).or_insert_with(|| {
            findings.push(finding);
            findings.len() - 1
        });
        findings[index].nodes.extend_from_slice(&group.nodes);
    }
    findings
}

/// A kubelet's field that is not left to its default. Its number is `None` if it is unknown.
fn field<'a>(kubelet: &'a Settings, pointer: &str) -> Option<(Option<f64>, &'a Setting)> {
    let setting = kubelet.config.get(pointer)?;
    let number = number_of(&text_of(&setting.value));
    (number != Some(0.0) && setting.origin.layer != Layer::Default).then_some((number, setting))
}

impl<'a> Ranges<'a> {
    /// An IPv6 range is large enough at any usual size.
    fn of(subject: &Subject<'a>) -> Option<Self> {
        if !allocates(subject) {
            return None;
        }
        let value = subject.value("cluster-cidr")?;
        let net = value.text().split(',').filter_map(subnet).find(|net| net.addr().is_ipv4())?;
        subject.value("node-cidr-mask-size")?;
        subject.value("node-cidr-mask-size-ipv4")?;
        let mask = mask_size(subject, "").or_else(|| mask_size(subject, "-ipv4"));
        let length: u8 = match &mask {
            Some(mask) => mask.text().parse().ok()?,
            None => 24,
        };
        (net.prefix_len()..=32).contains(&length).then_some(Self { subnet: value, net, mask, length })
    }

    fn written_mask(&self) -> Option<&Value<'a>> {
        self.mask.as_ref().filter(|mask| mask.origin.is_written())
    }

    fn too_few(&self, node_count: usize) -> Option<Finding> {
        let count = 1_u64 << (self.length - self.net.prefix_len());
        let main = if self.subnet.origin.is_written() { &self.subnet } else { self.written_mask()? };
        if count >= node_count as u64 {
            return None;
        }
        let message =
            format!("the pod subnet `{}` has a /{} for only {count} of {node_count} nodes", self.net, self.length);
        let finding = main.warning(&POD_RANGE_TOO_SMALL, message).component(Component::ControllerManager);
        Some(finding.help("widen the subnet, or raise `node-cidr-mask-size`"))
    }

    fn too_small(&self, kubelet: &Settings) -> Option<Finding> {
        let (pods, at) = match field(kubelet, "/maxPods") {
            Some((number, setting)) => (number?, &setting.origin),
            None => (110.0, &DEFAULT),
        };
        // Less the network's own address and the broadcast address.
        let room = (2_f64.powi(32 - i32::from(self.length)) - 2.0).max(0.0);
        if pods <= room {
            return None;
        }
        let message = format!("`maxPods` is {pods}, but a node's /{} has addresses for only {room} pods", self.length);
        let help = "lower `maxPods`, or lower `node-cidr-mask-size` before the nodes join";
        let finding = if at.is_written() {
            let finding = POD_RANGE_TOO_SMALL.warning(at, message).setting("maxPods").component(Component::Kubelet);
            finding.related(self.written_mask().map_or(&DEFAULT, |mask| mask.origin), "the size of each range")
        } else {
            self.written_mask()?.warning(&POD_RANGE_TOO_SMALL, message).component(Component::ControllerManager)
        };
        Some(finding.help(help))
    }
}

fn too_slow(kubelet: &Settings, grace: &Value) -> Option<Finding> {
    let (mut seconds, at) = match field(kubelet, "/nodeLeaseDurationSeconds") {
        Some((number, setting)) => (number? / 4.0, &setting.origin),
        None => (10.0, &DEFAULT),
    };
    let status = field(kubelet, "/nodeStatusReportFrequency").or_else(|| field(kubelet, "/nodeStatusUpdateFrequency"));
    if let Some((number, _)) = status {
        seconds = seconds.min(number?);
    }
    if seconds < grace.number()? {
        return None;
    }
    let message = format!("`{}` is {}, but a kubelet is heard from only every {seconds}s", grace.name, grace.text());
    let finding = if grace.origin.is_written() {
        let finding = grace.warning(&HEARTBEAT_TOO_SLOW, message).component(Component::ControllerManager);
        finding.related(at, "the lease is set here")
    } else {
        HEARTBEAT_TOO_SLOW.warning(at, message).setting("nodeLeaseDurationSeconds").component(Component::Kubelet)
    };
    Some(finding.help("allow for several heartbeats: raise the period, or lower `nodeLeaseDurationSeconds`"))
}
