//! What the rules must know of the tool that an input is written for.

#[derive(Clone, Copy, Debug, Default)]
pub struct Conventions {
    /// The input's own keys for the pod subnet and the service subnet.
    pub subnet_keys: [&'static str; 2],
    /// The tool's own check refuses a pod subnet inside the service subnet, and is reported in its terms.
    pub refuses_pods_among_services: bool,
    /// Pods may take addresses from the nodes' network by design, and no flag then names their subnet.
    pub pods_share_node_network: bool,
    /// The key of the DNS address, if the tool refuses one outside the service subnet.
    pub strict_dns_key: Option<&'static str>,
    /// The keys whose DNS server is by design no service.
    pub own_dns_keys: &'static [&'static str],
    /// A DNS address that the input's reader reports by itself.
    pub reported_dns: Option<&'static str>,
    /// Folders that the tool may mount into the API server, where the input does not show it.
    pub api_server_mounts: &'static [&'static str],
    /// The default eviction thresholds are merged in, so one that is missing was taken out on purpose.
    pub merges_eviction_defaults: bool,
}
