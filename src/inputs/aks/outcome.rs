//! Every flag map that one engine makes of a model.

use super::engine::Run;
use super::flags::Flags;
use super::model::Profile;
use super::{control_plane, kubelet};
use crate::model::Target;

pub struct Outcome<'a> {
    pub run: Run<'a>,
    pub cluster_kubelet: Flags,
    pub maps: Vec<Map<'a>>,
}

/// One program's flags on one profile's nodes.
pub struct Map<'a> {
    pub profile: &'a Profile,
    pub target: Target,
    pub flags: Flags,
}

impl<'a> Outcome<'a> {
    pub fn of(run: Run<'a>) -> Self {
        let cluster_kubelet = kubelet::for_cluster(&run);
        let pods = control_plane::flags(&run).map(|(target, flags)| Map { profile: run.model.master(), target, flags });
        let kubelets = run.model.profiles.iter().map(|profile| Map {
            profile,
            target: Target::KUBELET,
            flags: kubelet::for_profile(&run, &cluster_kubelet, profile),
        });
        let maps = pods.into_iter().chain(kubelets).collect();
        Self { run, cluster_kubelet, maps }
    }

    pub fn of_target(&self, target: Target) -> impl Iterator<Item = &Map<'a>> {
        self.maps.iter().filter(move |map| map.target == target)
    }

    /// Whether the program is started at all.
    pub fn runs(&self, map: &Map) -> bool {
        map.target != Target::CloudControllerManager || self.run.has_cloud_controller_manager()
    }
}
