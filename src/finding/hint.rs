//! The hints that an input may put in its own words. These are the words for one that has none.

use std::fmt;

use crate::catalog::Component;
use crate::source::Layer;

#[derive(Clone, Debug, PartialEq)]
pub enum Hint {
    /// The items are joined with commas.
    AddToList(String),
    /// A volume for this folder.
    AddVolume(Component, String),
    /// Holds what to do about the volume that the data was lost with, if any.
    MoveEtcdData(Option<&'static str>),
    MoveFlagTo(Component),
    MoveGateToKubeadm,
    MoveProbes(Component),
    MoveReservedLabel,
    PatchFlagsByValue,
    PatchInOrder,
    PatchStrategically,
    PickServiceAddress,
    /// Holds kubeadm's own tag for etcd, and the patch's.
    PinEtcdTag(&'static str, String),
    /// Takes away a setting that this layer gives.
    Remove(Layer, String),
    ReplaceProbes,
    /// For this admission plugin.
    SetAdmissionConfig(String),
    /// In place of a deprecated flag.
    SetField(Component, String),
    /// In place of a flag that `--config` switches off: its field, and its name if a preset gives it.
    SetInNamedFile(Component, Option<String>, Option<&'static str>),
    /// A flag beats its field. Holds its name, and whether the user wrote it.
    SettleFlagAndField(&'static str, bool),
    /// Lets burgee see a file that a flag names.
    ShowFile,
    UseProfiles,
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AddToList(items) => write!(f, "add `{items}` to the list"),
            Self::AddVolume(component, folder) => write!(f, "add a volume for `{folder}` to {component}"),
            Self::MoveEtcdData(first) => f.write_str(&Self::move_etcd_data(*first, "etcd.local.dataDir")),
            Self::MoveFlagTo(component) => write!(f, "move it to the settings of {component}"),
            Self::MoveGateToKubeadm => {
                f.write_str("it is a gate of kubeadm itself: move it to the ClusterConfiguration's `featureGates`")
            }
            Self::MoveProbes(_) => f.write_str("move the probes with a patch, or take the flag out"),
            Self::MoveReservedLabel => f.write_str("set it with `kubectl label`, or use a domain of your own"),
            Self::PatchFlagsByValue => {
                f.write_str("use `$deleteFromPrimitiveList/command` and `args` in a strategic patch")
            }
            Self::PatchInOrder => {
                f.write_str("write them in sorted order, or as `args` in a patch, which keep their order")
            }
            Self::PatchStrategically => f.write_str("make it a strategic patch, which merges containers by name"),
            Self::PickServiceAddress => f.write_str("pick an address inside it"),
            Self::PinEtcdTag(own, tag) => {
                f.write_str(&Self::pin_etcd_tag(own, tag, &format!("etcd.local.imageTag: {tag}")))
            }
            Self::Remove(layer, name) => {
                write!(f, "{} sets `{name}`: give it an empty value, or remove it with a patch", layer.name())
            }
            Self::ReplaceProbes => f.write_str("take it out, or replace the probes with a patch"),
            Self::SetAdmissionConfig(plugin) => {
                write!(f, "set `admission-control-config-file`, or take `{plugin}` out")
            }
            Self::SetField(_, field) => write!(f, "set `{field}` in the config file instead"),
            Self::SetInNamedFile(_, Some(field), _) => write!(f, "set `{field}` in that file instead"),
            Self::SetInNamedFile(_, None, _) => f.write_str("set it in that file instead"),
            Self::SettleFlagAndField(_, true) => f.write_str("take out the flag, or the field"),
            Self::SettleFlagAndField(_, false) => f.write_str("set the flag instead"),
            Self::ShowFile => f.write_str("give `--root DIR`, a folder that holds it under its path on the node"),
            Self::UseProfiles => f.write_str("use `profiles` in the config file"),
        }
    }
}

/// The sentences in which inputs differ only by a key.
impl Hint {
    pub fn move_etcd_data(first: Option<&str>, key: &str) -> String {
        match first {
            Some(first) => format!("{first}; to move etcd's data, set `{key}`"),
            None => format!("set `{key}` instead"),
        }
    }

    pub fn pin_etcd_tag(own: &str, tag: &str, field: &str) -> String {
        format!(
            "delete the image from the patch, and etcd runs kubeadm's own tag, {own}; only if you chose {tag} \
             yourself, write `{field}` in its place"
        )
    }
}
