//! Holds `burgee images` against the real `kubeadm config images list`.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use burgee::catalog::{Catalogs, Version};
use burgee::images::Images;
use burgee::inputs::{self, Input, Options};
use burgee::render;
use burgee::source::MemoryFiles;

use crate::real_kubeadm::Sandbox;

const SETTINGS: [&str; 5] = [
    "",
    "kubeadm: {cluster: {imageRepository: mirror.example.com/k8s}}",
    "kubeadm: {cluster: {dns: {imageRepository: dns.example.com, imageTag: v1.11.4}, \
     etcd: {local: {imageRepository: etcd.example.com, imageTag: 3.5.26-0}}}}",
    "components: {kube-proxy: {enabled: false}}\nkubeadm: {cluster: {dns: {disabled: true}}}",
    "kubeadm: {cluster: {etcd: {external: {endpoints: ['http://192.0.2.50:2379']}}}}",
];

pub fn compare(version: Version) -> Result<()> {
    for settings in SETTINGS {
        let text = format!(
            "apiVersion: burgee/v1\nkind: Cluster\nname: a\nkubernetes: {version}\n\
             controlPlane: {{nodes: {{cp1: {{address: 192.0.2.10}}}}}}\n{settings}\n"
        );
        let input = Input::File(Path::new("cluster.yaml"), text.as_bytes());
        let resolution = inputs::resolve(input, &Options::default(), &MemoryFiles::default(), Catalogs::embedded());
        let resolved = resolution.resolved.with_context(|| format!("this does not resolve:\n{text}"))?;
        let cluster = resolved.cluster.as_ref().context("it is no cluster file")?;

        let sandbox = Sandbox::new(version)?;
        sandbox.write("kubeadm.yaml", render::kubeadm_yaml(&resolved, &cluster.nodes[0]))?;
        let outcome = sandbox.kubeadm(["config", "images", "list", "--config", "kubeadm.yaml"])?;
        ensure!(outcome.succeeded, "{text}\n{}", outcome.stderr);
        let images = Images::of(&resolved, cluster);
        let listed: BTreeSet<&str> = images.users.keys().map(String::as_str).collect();
        let real: BTreeSet<&str> = outcome.stdout.lines().collect();
        ensure!(listed == real, "{text}\nkubeadm lists {real:#?}, and burgee {listed:#?}");
    }
    Ok(())
}
