//! Why an operation could not be planned, or not be put to the operator.

use crate::catalog::Version;
use crate::remote::NodeError;
use crate::report::name_list;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("commands that touch nodes need Kubernetes 1.29 or later, and the file has {0}")]
    TooOld(Version),
    #[error("there is no control-plane node to connect to")]
    NoControlPlane,
    #[error("no `address` is given for {}", name_list(.0))]
    NoAddress(Vec<String>),
    #[error("the lock needs a majority of the control-plane nodes, and too many are skipped")]
    Minority,
    #[error("some nodes were not locked or read: {0:?}")]
    Nodes(Vec<NodeError>),
    #[error("neither the file nor the cluster has a node named `{0}`")]
    NoSuchNode(String),
    /// With each invariant that the plan breaks.
    #[error("burgee has made a faulty plan, and will not carry it out: {}", name_list(.0))]
    FaultyPlan(Vec<String>),
    /// From the policy's `show` or `ask`.
    #[error("{message}")]
    Terminal { message: String, hint: Option<String> },
}

impl Error {
    pub fn hint(&self) -> Option<&str> {
        match self {
            Self::NoAddress(_) => {
                Some("write each node's IP, as in `address: 192.0.2.11`, or leave it out with `--skip`")
            }
            Self::Minority => Some("bring one back, or take the nodes that are gone for good out of the file"),
            Self::FaultyPlan(_) => Some("this is a fault in burgee, and not in your file or cluster; please report it"),
            Self::Terminal { hint, .. } => hint.as_deref(),
            Self::TooOld(_) | Self::NoControlPlane | Self::Nodes(_) | Self::NoSuchNode(_) => None,
        }
    }
}

impl From<Vec<NodeError>> for Error {
    fn from(errors: Vec<NodeError>) -> Self {
        Self::Nodes(errors)
    }
}
