//! What the rules of authentication and authorization must know beside their own file.

use super::NamedFile;
use super::values::{lacks, text};
use crate::check::pod::Pod;
use crate::check::value::Value;
use crate::source::Tree;

impl<'a> NamedFile<'a> {
    /// A flag of the same component, if it is known and not empty.
    pub fn other_flag(&self, flag: &str) -> Option<Value<'a>> {
        self.subject.value(flag).filter(|value| !value.is_zero())
    }

    /// Whether a flag is surely missing or empty.
    pub fn lacks_flag(&self, flag: &str) -> bool {
        self.subject.given(flag).next_back().is_none_or(|given| given.arg.text().is_empty())
    }

    /// The document that another flag names. Its faults are for its own rule to report.
    pub fn document_of(&self, flag: &str) -> Option<Tree> {
        let mut ignored = Vec::new();
        let named = self.other_flag(flag)?;
        self.open(&named.text(), named.origin, &mut ignored)?.document(&mut ignored)
    }

    /// The paths that the pod's probes ask for with no credentials.
    pub fn anonymous_probes(&self) -> Vec<&'a str> {
        let Some(Pod { container, .. }) = Pod::of(self.subject) else { return Vec::new() };
        let probes = ["/startupProbe/httpGet", "/livenessProbe/httpGet", "/readinessProbe/httpGet"];
        let mut paths: Vec<&'a str> = probes
            .into_iter()
            .filter_map(|probe| container.at(probe))
            .filter(|probe| text(probe, "scheme") == Some("HTTPS") && lacks(probe, "httpHeaders"))
            .filter_map(|probe| text(probe, "path")?.split('?').next())
            .collect();
        paths.sort_unstable();
        paths.dedup();
        paths
    }
}
