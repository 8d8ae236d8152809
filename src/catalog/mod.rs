//! Facts about each Kubernetes minor and component.

mod component;
mod version;

pub use component::Component;
pub use version::Version;
