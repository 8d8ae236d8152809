//! What an import carries or leaves out. Each note is both a finding and a comment in the new file.

use std::path::Path;

use super::withheld::{SECRET, Withheld};
use crate::finding::{Code, Finding};
use crate::model::Mends;
use crate::source::{Origin, Place};

pub static CODES: &[&Code] = &[&INTENT_CARRIED, &NOT_IMPORTED, &IMPORT_DIFFERS, &FAULT_KEPT, &PINNED_TAG, &UNMANAGED];

static INTENT_CARRIED: Code = Code {
    name: "intent-carried",
    summary: "the new cluster file has a value that the input lost",
    details: "The input's own tool dropped or overrode this value, so a cluster made from the input does not run \
              with it. The cluster file has it as it was meant, and applying the file changes that cluster. Delete \
              the value from the new file to keep things as they are.",
    example: "apiServer:\n  extraargs:\n    event-ttl: 2h\n",
};

pub static NOT_IMPORTED: Code = Code {
    name: "not-imported",
    summary: "something is not in the new cluster file",
    details: "It may be a secret, its value cannot be known, or a cluster file has no place for it. As a note, it lists \
              values that come to the same as no value.",
    example: "bootstrapTokens:\n- token: abcdef.0123456789abcdef\n",
};

pub static IMPORT_DIFFERS: Code = Code {
    name: "import-differs",
    summary: "the new cluster file does not give a setting the value that was meant",
    details: "`import` and `adopt` resolve the file that they wrote, and compare it with what they read. The usual \
              cause is a value that disagrees with the setting that owns it. `burgee explain` shows the new value.",
    example: "networking: {podSubnet: 10.244.0.0/16}\n---\nkind: KubeProxyConfiguration\nclusterCIDR: 10.0.0.0/8\n",
};

pub static FAULT_KEPT: Code = Code {
    name: "fault-kept",
    summary: "an adopted cluster runs with a setting that `check` calls an error",
    details: "`adopt` writes what runs, and puts a `# burgee: ignore[CODE]` comment above the setting so that the \
              file can be used as it is. Mend the setting, and delete the comment.",
    example: "command:\n- kube-scheduler\n- --config=/etc/kubernetes/scheduler.yaml\n- --profiling=false\n",
};

pub static PINNED_TAG: Code = Code {
    name: "pinned-tag",
    summary: "the new cluster file holds etcd or CoreDNS at a tag",
    details: "The tag is Kubespray's, or someone set it on the cluster. The file keeps it, so that applying the file \
              moves nothing, and so `upgrade` does not move it either. Delete `imageTag` to follow kubeadm. From \
              1.36 kubeadm needs etcd 3.6.",
    example: "etcd_deployment_type: kubeadm\n",
};

pub static UNMANAGED: Code = Code {
    name: "unmanaged",
    summary: "something on an adopted node is not in the cluster file",
    details: "It has a say in what the node runs, but the file neither holds nor restores it: the content of a file \
              that a flag names, another static pod, or a label that burgee did not set.",
    example: "command:\n- kube-apiserver\n- --audit-policy-file=/etc/kubernetes/audit/policy.yaml\n",
};

#[derive(Default)]
pub struct Notes {
    notes: Vec<Note>,
    defaults: Vec<(String, Origin)>,
}

struct Note {
    finding: Finding,
    /// Where the values were written above which the comment belongs.
    places: Vec<Place>,
}

impl Notes {
    /// `message` says how the value at these origins was lost.
    pub fn carried(&mut self, origins: &[&Origin], message: String) {
        let at = origins.first().map(|origin| (*origin).clone()).unwrap_or_default();
        let finding = INTENT_CARRIED.warning(&at, message).help("the cluster file has it as it was meant");
        self.add(finding, origins.iter().filter_map(|origin| origin.place.clone()).collect());
    }

    pub fn tell_mends(&mut self, mends: Mends) {
        for (origins, how) in mends.carried {
            self.carried(&Vec::from_iter(&origins), how);
        }
        mends.left_out.iter().for_each(|it| self.left_out(&it.origin, &it.what, &it.help));
    }

    pub fn left_out(&mut self, at: &Origin, what: &str, help: &str) {
        let message = format!("{what} is not imported");
        // An installer's own lines are not the user's to mend one by one, so they share a finding.
        let is_alike = |it: &Finding| at.layer.is_installers() && it.origin.layer == at.layer && it.message == message;
        let Some(Note { finding, .. }) = self.notes.iter_mut().find(|note| is_alike(&note.finding)) else {
            return self.tell(NOT_IMPORTED.warning(at, message).help(help));
        };
        if let Some(place) = &at.place
            && finding.origin.place != at.place
            && finding.related.iter().all(|(known, _)| known != place)
        {
            finding.related.push((place.clone(), help.to_owned()));
        }
    }

    pub fn withheld(&mut self, at: &Origin, what: &str, why: &Withheld) {
        match why {
            Withheld::Unknown(reason) => {
                self.left_out(at, what, &format!("its value is not known ({reason}); write it by hand"));
            }
            // Its line is named but not quoted: a template may have made the secret out of one that seems harmless.
            Withheld::Secret => self.left_out(&Origin::default(), &(prefix(at) + what), SECRET),
        }
    }

    pub fn tell(&mut self, finding: Finding) {
        self.add(finding, Vec::new());
    }

    /// A written value that says nothing new.
    pub fn default_value(&mut self, name: &str, at: &Origin) {
        if at.is_written() && at.place.is_some() && self.defaults.iter().all(|(other, _)| other != name) {
            self.defaults.push((name.to_owned(), at.clone()));
        }
    }

    fn add(&mut self, finding: Finding, places: Vec<Place>) {
        let is_same = |note: &Note| note.finding.message == finding.message && is_same_line(&note.finding, &finding);
        if !self.notes.iter().any(is_same) {
            self.notes.push(Note { finding, places });
        }
    }

    /// Each note's text, with the first of these keys whose value it is about.
    pub fn comments<'a>(&self, values: &'a [(String, Origin)]) -> Vec<(Option<&'a str>, String)> {
        let comment = |Note { finding, places }: &Note| {
            let is_about = |origin: &Origin| origin.place.as_ref().is_some_and(|place| places.contains(place));
            let key = values.iter().find(|(_, origin)| is_about(origin)).map(|(key, _)| key.as_str());
            (key, prefix(&finding.origin) + &finding.message)
        };
        self.notes.iter().map(comment).collect()
    }

    pub fn into_findings(self) -> Vec<Finding> {
        let names: Vec<String> = self.defaults.iter().map(|(name, _)| format!("`{name}`")).collect();
        let defaults = self.defaults.first().map(|(_, at)| {
            NOT_IMPORTED.note(at, "values that come to the same as no value are left out").help(names.join(", "))
        });
        self.notes.into_iter().map(|note| note.finding).chain(defaults).collect()
    }
}

/// Such as `kubeadm.yaml:7: `.
fn prefix(at: &Origin) -> String {
    let spell = |place: &Place| Some(format!("{}:{}: ", place.path().file_name()?.display(), place.line()));
    at.place.as_ref().and_then(spell).unwrap_or_default()
}

pub fn already_a_cluster_file(path: &Path) -> Finding {
    let at = Origin::of_path(path);
    NOT_IMPORTED.error(&at, "this is a cluster file already").help("use it as it is")
}

fn is_same_line(one: &Finding, other: &Finding) -> bool {
    let line = |finding: &Finding| finding.origin.place.as_ref().map(|place| (place.path().to_owned(), place.line()));
    line(one) == line(other)
}

/// Whether a finding about the input says again what one about the new file has said.
pub fn repeats(finding: &Finding, own: &Finding) -> bool {
    let is_related = finding.related.iter().any(|(place, _)| own.origin.place.as_ref() == Some(place));
    finding.origin.place.is_some() && is_same_line(finding, own) || is_related || finding.message == own.message
}
