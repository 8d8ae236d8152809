//! Whether the etcd that kubeadm will run on a node may follow the present one, and will start.

use super::codes::{APPLY_FIRST, VERSION_STEP};
use super::command;
use super::progress::{Upgrade, tag_in, tag_of};
use crate::catalog::Component::{Etcd, Kubelet};
use crate::catalog::{Minor, Topic, Version};
use crate::finding::Finding;
use crate::kubeadm::{self, Inputs, container};
use crate::plan::codes::{ETCD_VERSION, NOT_STAGED, REJECTED_FLAG};
use crate::plan::resources::components::static_pod::etcd_data;
use crate::plan::{Update, Work};
use crate::source::{Origin, Tree};

const TAG: &str = "/etcd/local/imageTag";
const KEY: &str = "`kubeadm: {cluster: {etcd: {local: {imageTag: TAG}}}}`";
/// The release that etcd's makers want every member to run before the next minor.
const STEPPING_STONES: [Version; 2] = [Version::new(3, 5, 26), Version::new(3, 6, 11)];
const FIRST_WITHOUT_EXPERIMENTAL: Minor = Minor(3, 7);

/// Where the node's etcd has its data, if it has one.
pub fn data_folder(work: &Work) -> Option<String> {
    etcd_data(&work.updates.get(&Etcd)?.before)
}

impl Upgrade<'_> {
    /// Which etcd a kubeadm beyond the catalog installs is known only once it is on the node.
    pub(super) fn guesses_etcd(&self, work: &Work) -> bool {
        self.is_predicted(work)
            && !work.site.reader(Kubelet).facts().is_complete(Topic::Flag, self.target)
            && self.written_tag().is_none()
    }

    /// A mirror need not have a tag that is only that of a neighbouring release.
    pub(super) fn knows_etcd_image(&self, work: &Work) -> bool {
        !self.is_predicted(work) || self.written_tag().is_some() || kubeadm::release::has_known_tags(self.target)
    }

    fn written_tag(&self) -> Option<&Tree> {
        self.at.cluster.cluster_configuration.at(TAG).filter(|tag| tag.text().is_some_and(|it| !it.is_empty()))
    }

    pub(super) fn etcd(&self, work: &Work) -> Option<Finding> {
        let (node, update) = (work.site.node, work.updates.get(&Etcd)?);
        let (from, to) = (tag_in(update.before.text("image")?)?, tag_in(update.after.text("image")?)?);
        if let Some(pin) = self.pin(work, update, to).filter(Finding::is_error) {
            return Some(pin);
        }
        let origin = self.written_tag().map(|tag| tag.origin.clone()).unwrap_or_default();
        let is_off = command::switch(node, self.is_first(node), "etcdUpgrade") == Some(false);
        if self.guesses_etcd(work) {
            return self.pin(work, update, to);
        } else if from != to && is_off {
            let message = format!("`etcdUpgrade` is off, but the file's etcd is {to} and the node's is {from}");
            let help = format!("to keep it, write {}", KEY.replace("TAG", from));
            return Some(APPLY_FIRST.error(&origin, message).help(help));
        }
        let version = |tag: &str| tag.replace('_', "+").parse::<Version>().ok();
        let (Some(from), Some(new)) = (version(from), version(to)) else {
            let error = VERSION_STEP.error(&origin, format!("kubeadm cannot compare etcd's tags `{from}` and `{to}`"));
            return (!is_off).then(|| error.help(format!("first `apply` {KEY}, with a tag such as 3.6.5-0")));
        };
        let step = etcd_step(from, new, &origin);
        if step.as_ref().is_some_and(Finding::is_error) {
            return step;
        }
        let refused = self.refused_flag(update, new).map(|flag| {
            let written = work.site.reader(Etcd).setting(flag).map(|it| &it.origin).filter(|it| it.is_written());
            let (message, help) = match written {
                Some(_) => (format!("etcd {new} has no flag `{flag}`"), "delete it, or write what replaces it"),
                None => (
                    format!("kubeadm {} gives etcd `{flag}`, which etcd {new} does not have", self.target),
                    "delete `imageTag`, so that etcd moves to kubeadm's own, or write a tag of that minor",
                ),
            };
            REJECTED_FLAG.error(written.unwrap_or(&origin), message).component(Etcd).setting(flag).help(help)
        });
        refused.or(step).or_else(|| self.pin(work, update, to))
    }

    /// kubeadm chooses etcd's flags by its own tag, before a patch replaces the image.
    fn pin(&self, work: &Work, update: &Update, tag: &str) -> Option<Finding> {
        let pod = work.site.reader(Etcd).wanted.launch.pod.as_ref()?;
        let (cluster, node) = (&*self.at.cluster.cluster_configuration, &Tree::default());
        let inputs = Inputs { version: self.target, cluster, node, kubelet: None, proxy: None, patches: &[] };
        let own = tag_of(&kubeadm::launch(&inputs, Etcd).pod?, Etcd)?;
        if tag_of(pod, Etcd)? == own {
            return None;
        }
        let origin = &container(pod, Etcd)?.get("image")?.origin;
        let kept = format!("a patch keeps etcd at {tag}");
        let finding = match (tag.parse().ok().and_then(|tag| self.refused_flag(update, tag)), self.written_tag()) {
            (Some(flag), _) => REJECTED_FLAG.error(origin, format!("{kept}, which has no flag `{flag}`")),
            (_, Some(written)) => NOT_STAGED
                .error(origin, format!("{kept}, so `imageTag: {own}` would not take effect"))
                .related(&written.origin, "written here"),
            _ => ETCD_VERSION.warning(origin, format!("{kept}, where kubeadm {} has {own}", self.target)),
        };
        let help = format!("delete the patch's `image`; to keep that etcd, write {}", KEY.replace("TAG", tag));
        Some(finding.component(Etcd).help(help))
    }

    /// `check` knows only the tag that the model predicts, and does not judge kubeadm's own flags.
    fn refused_flag<'u>(&self, update: &'u Update, etcd: Version) -> Option<&'u str> {
        let facts = self.at.resolved.catalogs.component(Etcd, etcd);
        let is_refused = |name: &&str| {
            (etcd.series() >= FIRST_WITHOUT_EXPERIMENTAL && name.starts_with("experimental-"))
                || (facts.minor == etcd.series() && facts.absence(Topic::Flag, name).is_some())
        };
        update.args_after.iter().map(|arg| &*arg.name).find(is_refused)
    }
}

/// `origin` is where the tag is written, if it is. A step of kubeadm's own choosing is no risk in itself.
fn etcd_step(from: Version, to: Version, origin: &Origin) -> Option<Finding> {
    if to.series() < from.series() || to.series() > from.series().next() {
        let error = VERSION_STEP.error(origin, format!("etcd cannot move from {from} to {to}"));
        return Some(error.help(format!("write {KEY}, with a tag of {} or {}", from.series(), from.series().next())));
    } else if to < from {
        let message = format!("etcd would go back from {from} to {to}, which kubeadm leaves to a last `apply`");
        return Some(ETCD_VERSION.warning(origin, message).help(format!("to stay, write {KEY}")));
    }
    let stone = STEPPING_STONES.into_iter().find(|stone| stone.series().next() == to.series() && from < *stone)?;
    let message = format!("etcd moves from {from} to {to}, which its makers advise only from {stone} on");
    let help = format!(
        "first `apply` {KEY} with the old version, and a tag of {stone} or a later {}; then delete `imageTag` again, \
         and upgrade with `--allow unwritten-field`",
        stone.series()
    );
    Some(ETCD_VERSION.warning(origin, message).help(help))
}
