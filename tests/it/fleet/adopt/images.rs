//! `adopt` keeps the image tags that someone chose, and no other.

use burgee::remote::{Call, Error, Output, Records, Session};

use super::*;

/// A fleet whose kubeadm names this tag for etcd, or fails to.
struct Picks<T>(T, Option<&'static str>);

impl Transport for Picks<Sim> {
    fn connect(&self, target: &Target) -> Result<Box<dyn Session>, Error> {
        Ok(Box::new(Picks(self.0.connect(target)?, self.1)))
    }
}

impl Session for Picks<Box<dyn Session>> {
    fn run(&self, call: &Call) -> Result<Output, Error> {
        if call.script.name != "images" {
            return self.0.run(call);
        }
        let list = self.1.map(|tag| format!("registry.k8s.io/pause:3.10\nregistry.k8s.io/etcd:{tag}\n"));
        Ok(Output { stdout: Records::line("images", "", list.unwrap_or_default()).into(), ..Output::default() })
    }

    fn lock(&self, holder: &str) -> Result<(), Error> {
        self.0.lock(holder)
    }

    fn is_alive(&self) -> bool {
        self.0.is_alive()
    }
}

fn untouched(version: &str) -> Sim {
    Sim::new(World::new(&file(&format!("kubernetes: {version}\nkubeadm: null"))))
}

fn edit_pod(sim: &Sim, nodes: &[&str], component: &str, change: impl Fn(&mut serde_json::Value)) {
    for node in nodes {
        sim.world().edit(node, &format!("/etc/kubernetes/manifests/{component}.yaml"), |text| {
            let mut pod = document("pod", text.as_bytes()).unwrap().to_json();
            change(&mut pod["spec"]);
            to_yaml(&pod)
        });
    }
}

fn run_image(sim: &Sim, nodes: &[&str], component: &str, tag: &str) {
    let image = format!("registry.k8s.io/{component}:{tag}");
    edit_pod(sim, nodes, component, |spec| spec["containers"][0]["image"] = image.clone().into());
}

const ALL: [&str; 3] = ["cp1", "cp2", "cp3"];

#[test]
fn a_tag_is_kept_only_if_kubeadm_did_not_pick_it() {
    for (version, runs, picked, is_kept) in [
        ("1.33.13", "3.5.24-0", None, false),
        ("1.33.13", "3.5.26-0", Some("3.5.24-0"), true),
        ("1.33.13", "3.5.26-0", None, true),
        ("1.33.40", "3.5.31-0", Some("3.5.31-0"), false),
        ("1.33.40", "3.5.32-0", Some("3.5.31-0"), true),
        ("1.33.40", "3.5.24-0", Some("3.5.31-0"), true),
        ("1.33.40", "3.5.31-0", None, false),
        ("1.33.40", "v3.5.31", None, true),
        ("1.29.0", "3.5.10-0", Some("3.5.10-0"), false),
    ] {
        let sim = untouched(version);
        run_image(&sim, &ALL, "etcd", runs);
        let (text, _) = adopt_from(&Picks(sim, picked), &[]);
        assert_eq!(text.contains(&format!("imageTag: {runs}")), is_kept, "{picked:?}\n{text}");
        assert!(!text.contains("patches") && text.contains(runs) == is_kept, "{text}");
    }
}

#[test]
fn a_chosen_tag_restarts_nothing() {
    let sim = untouched("1.33.4");
    run_image(&sim, &ALL, "etcd", "3.5.26-0");
    let (_, resolved) = adopt_from(&Picks(sim.clone(), Some("3.5.21-0")), &[]);
    let plan = plan_of(&sim, &resolved);
    assert!(plan.changes.iter().all(|change| change.node.is_none()), "{:?}", changed(&plan));
}

#[test]
fn one_member_with_another_tag_gets_the_only_patch() {
    let sim = untouched("1.33.40");
    run_image(&sim, &ALL, "etcd", "3.5.31-0");
    run_image(&sim, &["cp2"], "etcd", "3.5.32-0");
    let (text, _) = adopt_from(&Picks(sim, Some("3.5.31-0")), &[]);
    assert!(text.contains("etcd:3.5.32-0") && !text.contains("3.5.31") && !text.contains("imageTag"), "{text}");
}

#[test]
fn a_pod_that_an_upgrade_left_behind_is_not_pinned() {
    let sim = plain();
    run_image(&sim, &["cp3"], "kube-scheduler", "v1.33.2");
    let (text, _) = adopt_from(&sim, &[]);
    assert!(!text.contains("patches") && text.contains("the version 1.33.2 of kube-scheduler on cp3"), "{text}");
}

#[test]
fn from_1_36_no_flex_volume_folder_is_missed() {
    for (version, has_patch) in [("1.35.6", true), ("1.36.3", false)] {
        let sim = untouched(version);
        edit_pod(&sim, &ALL, "kube-controller-manager", |spec| {
            for list in ["/volumes", "/containers/0/volumeMounts"] {
                spec.pointer_mut(list).unwrap().as_array_mut().unwrap().retain(|it| it["name"] != "flexvolume-dir");
            }
        });
        let (text, _) = adopt_from(&sim, &[]);
        assert_eq!(text.contains("flexvolume"), has_patch, "{text}");
    }
}
