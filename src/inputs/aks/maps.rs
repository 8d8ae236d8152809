//! The flag maps of a `kubernetesConfig`.

use crate::model::Target;

pub(super) const MAPS: [(Target, &str); 5] = [
    (Target::KUBELET, "kubeletConfig"),
    (Target::API_SERVER, "apiServerConfig"),
    (Target::CONTROLLER_MANAGER, "controllerManagerConfig"),
    (Target::CloudControllerManager, "cloudControllerManagerConfig"),
    (Target::SCHEDULER, "schedulerConfig"),
];

pub(super) fn map_of(target: Target) -> &'static str {
    MAPS.iter().find(|(other, _)| *other == target).map_or("", |(_, map)| map)
}
