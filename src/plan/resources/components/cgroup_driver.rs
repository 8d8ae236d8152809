//! The kubelet's cgroup driver, where the container runtime decides it.

use super::site::Site;
use super::update::Update;
use crate::catalog::Component::Kubelet;
use crate::catalog::Minor;
use crate::finding::Finding;
use crate::plan::Values;
use crate::plan::codes::NOT_STAGED;

const FIELD: &str = "/cgroupDriver";
/// The kubelet's default, which is therefore absent from its values.
const CGROUPFS: &str = "cgroupfs";

/// The runtime's driver, if a kubelet with these settings asks for it.
fn imposed<'a>(site: &Site<'a>, values: &Values) -> Option<&'a str> {
    let gate = values.get("/featureGates/KubeletCgroupDriverFromCRI").and_then(|gate| gate.as_bool());
    let asks = gate.unwrap_or(site.resolved.version.series() >= Minor(1, 31));
    if asks { site.machine.runtime_driver.as_deref() } else { None }
}

/// Has risks and drains judged by the driver that the pods have and will have, whatever the config file says.
pub fn follow_runtime(site: &Site, update: &mut Update) {
    if !update.restarts || site.machine.runtime_driver.is_none() {
        return;
    }
    let before = site.machine.pods_driver.as_deref().or(imposed(site, &update.before));
    let after = imposed(site, &update.after);
    for (values, driver) in [(&mut update.before, before), (&mut update.after, after)] {
        match driver {
            Some(CGROUPFS) => drop(values.0.remove(FIELD)),
            Some(driver) => drop(values.0.insert(FIELD.into(), driver.into())),
            None => {}
        }
    }
}

/// Where the runtime decides, what kubeadm has staged does not count. A written driver is lost unless it is that one.
pub fn verify(site: &Site, update: &Update, lost: &mut Vec<Finding>) {
    let Some(driver) = imposed(site, &update.after) else { return };
    lost.retain(|finding| finding.setting.as_deref() != Some(FIELD));
    let Some(written) = site.reader(Kubelet).setting(FIELD) else { return };
    if written.origin.is_written() && written.text().is_some_and(|text| text != driver) {
        let message =
            format!("`cgroupDriver` would not take effect: the kubelet takes `{driver}` from the container runtime");
        let help = "delete this, or first change the runtime's own setting, such as containerd's `SystemdCgroup`";
        lost.push(NOT_STAGED.error(&written.origin, message).component(Kubelet).setting(FIELD).help(help));
    }
}
