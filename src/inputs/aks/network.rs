//! The network settings that the engine works out, and puts into flags.

use super::engine::Run;
use super::flags::static_origin;
use super::model::Model;
use super::schema::{property, text};
use crate::kubeadm::Arg;

impl Model {
    fn network_policy(&self) -> &str {
        text(&self.config, "networkPolicy").unwrap_or_default()
    }

    pub fn network_plugin(&self) -> &str {
        match self.network_policy() {
            "none" => "kubenet",
            "cilium" => "cilium",
            _ => text(&self.config, "networkPlugin").unwrap_or("azure"),
        }
    }

    pub fn has_azure_cni(&self) -> bool {
        self.network_plugin() == "azure"
    }

    pub fn forces_kubenet(&self) -> bool {
        self.network_plugin() == "kubenet" && self.network_policy() != "calico"
    }

    pub fn is_dual_stack(&self) -> bool {
        self.has_feature("enableIPv6DualStack")
    }

    pub fn is_ipv6_only(&self) -> bool {
        self.has_feature("enableIPv6Only")
    }

    pub fn allocates_node_cidrs(&self) -> bool {
        !self.has_azure_cni() || self.is_dual_stack()
    }

    /// A flag that carries a property's value, or else the engine's default for that property.
    fn carrying(&self, flag: &str, name: &str, value: String) -> Arg {
        let written = text(&self.config, name).and(property(&self.config, name));
        let origin = written.map_or_else(static_origin, |entry| entry.origin.clone());
        Arg::new(flag, value, origin.via(&format!("kubernetesConfig.{name}")))
    }

    /// A dual-stack cluster gets the default for each family that is not written.
    fn subnets(&self, flag: &str, name: &str, ipv4: &str, ipv6: &str) -> Arg {
        let value = match (text(&self.config, name), self.is_dual_stack()) {
            (Some(one), true) if !one.contains(',') && one.contains(':') => format!("{ipv4},{one}"),
            (Some(one), true) if !one.contains(',') => format!("{one},{ipv6}"),
            (Some(written), _) => written.to_owned(),
            (None, true) => format!("{ipv4},{ipv6}"),
            (None, false) => if self.is_ipv6_only() { ipv6 } else { ipv4 }.to_owned(),
        };
        self.carrying(flag, name, value)
    }

    pub fn service_subnets(&self) -> Arg {
        self.subnets("service-cluster-ip-range", "serviceCidr", "10.0.0.0/16", "fd00::/108")
    }

    pub fn cluster_dns(&self) -> Arg {
        let default = if self.is_ipv6_only() { "fd00::10" } else { "10.0.0.10" };
        self.carrying("cluster-dns", "dnsServiceIP", text(&self.config, "dnsServiceIP").unwrap_or(default).to_owned())
    }
}

impl Run<'_> {
    pub fn pod_subnets(&self) -> Arg {
        let ipv4 = if self.model.has_azure_cni() { "10.240.0.0/12" } else { "10.244.0.0/16" };
        self.model.subnets("cluster-cidr", "clusterSubnet", ipv4, if self.since(17) { "fc00::/48" } else { "fc00::/8" })
    }

    /// Azure CNI takes its IPv4 addresses from the virtual network, so only the second subnet is left to allocate.
    pub fn cluster_cidr(&self) -> Arg {
        let mut subnets = self.pod_subnets();
        if self.model.has_azure_cni()
            && let Some(second) = subnets.text().split(',').nth(1)
        {
            subnets.value = Some(second.to_owned());
        }
        subnets
    }

    pub fn needs_routes(&self) -> bool {
        let has_overlay = self.is_aks() && ["flannel", "antrea"].contains(&self.model.network_plugin());
        self.model.allocates_node_cidrs() && self.model.network_policy() != "cilium" && !has_overlay
    }
}
