//! The order of a rollout.

/// A plan's tasks run phase by phase, from the top. Within a phase, they run in the order in which they were drafted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Whether the new kubeadm and kubelet will do, where an upgrade finds them installed.
    CheckBinaries,
    /// Nodes that a broken upgrade or an expired certificate has put out of service. They are mended all at once,
    /// since etcd's members cannot form a quorum one by one.
    Repair,

    // `upgrade`: every API server before any kubelet.
    /// Whether the upgrade can get what it needs, while nothing has been replaced.
    Trials,
    /// The control plane gets the new kubeadm.
    InstallBinaries,
    /// A snapshot, the configuration that kubeadm will read, and then `kubeadm upgrade` node by node.
    UpgradeControlPlane,
    /// kubeadm has written the DaemonSet anew. Its pods must run before any node is drained.
    UpgradeKubeProxy,
    /// The control plane's, and then the workers'.
    UpgradeKubelets,
    /// Stands for the phases below, which are planned once the nodes are upgraded.
    AfterUpgrade,

    // `apply`, of which `certs` uses a few.
    /// A new endpoint must answer on every node before anything changes.
    BeginEndpointMove,
    /// What components need of their host: sysctls, and the HTTP proxy and mirrors through which new images come.
    Host,
    /// An interrupted change of kube-proxy, whose timer is running.
    ResumeKubeProxy,
    ControlPlane,
    /// An addon may need the API server's new settings, and the workers' new settings may need an addon.
    Addons,
    /// The control-plane nodes that only have an earlier run's cordon to lift, and come after the last that changes.
    UncordonControlPlane,
    Workers,
    Labels,
    KubeProxy,
    /// [`Self::Addons`], where an interrupted change of kube-proxy could not be finished first.
    LateAddons,
    /// kubeadm's own and the objects that have left the file, once whatever replaces them is there.
    RemoveAddons,
    /// The API servers get their new names, and then their clients the new endpoint.
    Certificates,
    /// kubeadm's ConfigMaps say only what has come true. They are also how a later run knows the old names.
    StoredConfiguration,
    /// [`Self::Host`], where some node has a pending change, whose timer is more urgent. Also the files that
    /// have left `files`, now that no component reads them.
    LateHost,
    /// [`Self::Certificates`], where the stored ClusterConfiguration stays as it is, and so does not wait for them.
    LateCertificates,
    EndEndpointMove,
    RenewalTimer,
    /// Last, so that its first backup has the keys that the new settings use.
    BackupTimer,

    // Nodes join a cluster that matches the file.
    /// The `prepare` hooks of new nodes.
    Prepare,
    /// `etcd restore` puts its data in place once the new machines are known to be fit, and before they join.
    Restore,
    Join,
    /// [`Self::Addons`] in a young cluster: an addon may wait for a webhook that can only run on a worker.
    AddonsAfterJoin,
    /// Comes last, because a node that never turns Ready must hold up nothing.
    FirstReadiness,
    /// Takes away the record of a restore, which has kept other commands off.
    EndRestore,

    // `remove`
    Leave,

    // `reboot`
    /// The control plane gets the list of the run's nodes, by which a later run goes on.
    BeginReboot,
    Reboot,
    EndReboot,

    // `etcd defrag`
    Defragment,
    /// The next write would raise NOSPACE again while any member is over its quota.
    Disarm,
}
