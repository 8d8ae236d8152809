//! `burgee images`

use serde_json::json;

use crate::support::Folder;

fn cluster(version: &str, settings: &str) -> Folder {
    let head = "apiVersion: burgee/v1\nkind: Cluster\nname: a\ncontrolPlane: {nodes: {cp1: {address: 192.0.2.11}}}";
    Folder::new().with("cluster.yaml", format!("{head}\nkubernetes: {version}\n{settings}\n"))
}

#[track_caller]
fn listed(folder: &Folder, options: &str) -> Vec<String> {
    let ran = folder.run(format!("images cluster.yaml {options}").trim());
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.stdout.lines().map(str::to_owned).collect()
}

fn has(images: &[String], part: &str) -> bool {
    images.iter().any(|image| image.contains(part))
}

#[test]
fn kubeadms_images_are_those_of_the_release() {
    let folder = cluster("1.33.4", "");
    let expected = [
        "coredns/coredns:v1.12.0",
        "etcd:3.5.21-0",
        "kube-apiserver:v1.33.4",
        "kube-controller-manager:v1.33.4",
        "kube-proxy:v1.33.4",
        "kube-scheduler:v1.33.4",
        "pause:3.10",
    ];
    assert_eq!(listed(&folder, ""), expected.map(|image| format!("registry.k8s.io/{image}")));
    assert!(has(&listed(&folder, "--kubernetes 1.33.13"), "etcd:3.5.24-0"));
    let next = listed(&folder, "--kubernetes 1.34.3");
    assert!(has(&next, "kube-proxy:v1.34.3") && has(&next, "pause:3.10.1") && !has(&next, "1.33"), "{next:?}");
    assert_eq!(folder.run("images cluster.yaml --kubernetes 1.34").status, 2);
}

#[test]
fn repositories_tags_and_a_vendors_suffix_are_followed() {
    let settings = "kubeadm: {cluster: {imageRepository: m.example.com/k8s, dns: {imageTag: v1.12.4}, \
                    etcd: {local: {imageRepository: e.example.com, imageTag: 3.5.26-0}}}}";
    let images = listed(&cluster("1.33.4+vendor.1", settings), "");
    assert_eq!(images.len(), 7, "{images:?}");
    for image in
        ["e.example.com/etcd:3.5.26-0", "k8s/coredns:v1.12.4", "k8s/kube-apiserver:v1.33.4_vendor.1", "k8s/pause"]
    {
        assert!(has(&images, image), "{image} in {images:?}");
    }
}

#[test]
fn an_addon_that_is_off_is_left_out_unless_kubeadm_pulls_it_anyway() {
    let off = "components: {kube-proxy: {enabled: false}}";
    assert!(!has(&listed(&cluster("1.33.4", off), ""), "kube-proxy"));
    assert!(has(&listed(&cluster("1.30.3", off), ""), "kube-proxy"));
    assert!(!has(&listed(&cluster("1.33.4", "kubeadm: {cluster: {dns: {disabled: true}}}"), ""), "coredns"));
}

#[test]
fn patches_static_pods_and_addons_bring_their_images() {
    let settings = "addons: [app.yaml]\nfiles: [{from: pod.yaml, to: /etc/kubernetes/manifests/vip.yaml}, \
                    {from: other.yaml, to: /etc/other.yaml}]\ncomponents: {kube-scheduler: {patches: \
                    [{spec: {containers: [{name: kube-scheduler, image: 'example.com/scheduler:1'}]}}]}}";
    let pod = |image: &str| {
        format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec: {{containers: [{{name: a, image: '{image}'}}]}}"
        )
    };
    let app = "{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {jobTemplate: {spec: {template: {spec: \
               {initContainers: [{image: 'init:1'}], containers: [{image: 'example.com/vip:1'}]}}}}}}\n---\n\
               {apiVersion: example.com/v1, kind: Policy, metadata: {name: a}, spec: {containers: [{image: '*:*'}]}}";
    let folder = cluster("1.33.4", settings).with("app.yaml", app);
    let folder = folder.with("pod.yaml", pod("example.com/vip:1")).with("other.yaml", pod("unused:1"));
    let answer = folder.json("images cluster.yaml");
    let users = |image: &str| {
        let found = answer["images"].as_array().unwrap().iter().find(|it| it["image"] == image);
        found.map(|it| it["neededBy"].clone())
    };
    assert_eq!(users("example.com/scheduler:1"), Some(json!(["kube-scheduler"])));
    assert_eq!(users("registry.k8s.io/kube-scheduler:v1.33.4"), Some(json!(["kubeadm's preflight check"])));
    assert_eq!(
        users("example.com/vip:1"),
        Some(json!(["addon app.yaml", "static pod /etc/kubernetes/manifests/vip.yaml"]))
    );
    assert_eq!(users("init:1"), Some(json!(["addon app.yaml"])));
    assert_eq!((users("unused:1"), users("*:*"), &answer["doubts"]), (None, None, &json!([])));
}

#[test]
fn a_list_that_may_be_wrong_says_so_and_fails() {
    let ran = cluster("1.33.99", "").run("images cluster.yaml");
    assert!(ran.status == 1 && ran.stderr.contains("for etcd is not known"), "{}", ran.stderr);
    assert!(ran.stdout.contains("kube-apiserver:v1.33.99"));
    let pinned = "kubeadm: {cluster: {dns: {imageTag: v1.12.0}, etcd: {local: {imageTag: 3.5.24-0}}}}";
    assert_eq!(listed(&cluster("1.33.99", pinned), "").len(), 7);

    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{image: 'a b'}]}}";
    let ran = cluster("1.33.4", "addons: [a.yaml]").with("a.yaml", pod).run("images cluster.yaml");
    assert!(ran.status == 1 && ran.stderr.contains("addon a.yaml") && !ran.stdout.contains("a b"), "{}", ran.stderr);
}
