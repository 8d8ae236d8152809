//! A model of kubeadm: what it starts each component with, given its configuration and patches.

mod args;
mod control_plane;
pub mod convert;
mod etcd;
mod image;
mod image_names;
mod inputs;
mod kubelet;
mod launch;
mod lost_mounts;
mod outputs;
pub mod patch;
mod pod;
mod proxy;
pub mod release;
mod volumes;

pub use args::{extra_args, extra_args_pointer, extras};
pub use control_plane::{AUTHORIZATION_MODES, FLEX_VOLUME_DIR};
pub use image::{Image, repository_of};
pub use image_names::{component_image, dns_image, pause_image};
pub use inputs::Inputs;
pub use launch::{Arg, Launch, launch};
pub use lost_mounts::{LostMount, OwnMount};
pub use outputs::{CERTIFICATES_DIR, KUBECONFIGS, certificates_folder, certificates_in, is_made_by_kubeadm};
pub use patch::{Patch, PatchError, PatchKind};
pub use pod::{PROBES, command_line, container, container_list, parse_words};
pub use volumes::{HOST_CA_FOLDERS, PATH_TYPES, host_folders, host_path, without_host_folders};

/// The most values in one document or patch file. Real ones hold a few hundred.
pub const MAX_DOCUMENT_VALUES: usize = 10_000;
