//! The files that a kubeadm configuration puts on its machines, and what its commands may do to them.

use std::path::Path;

use super::objects::{Kind, Object};
use crate::inputs::cloud_init::{is_only_placeholders, stand_ins, standing_at};
use crate::inputs::wrapper::{Supply, is_slip, is_unknown, known_text, unknown_value};
use crate::model::{Content, HostFile};
use crate::source::{
    InputError, Layer, MAX_FILE_BYTES, Origin, Source, Tree, Value, from_base64, from_gzip, normalise,
};

/// A command with one of these may change a file that it names.
const EDITORS: [&str; 9] = ["sed ", "envsubst", "yq ", "jq ", "perl ", "tee ", "cp ", "mv ", ">"];
const KUBEADM_FILES: [&str; 3] = ["kubeadm.yml", "kubeadm.yaml", "kubeadm-join-config.yaml"];

pub struct Files<'a> {
    /// With its patches applied.
    pub object: &'a Object,
    pub objects: &'a [Object],
    pub layer: Layer,
    /// No patch adds a file or a command that is not known.
    pub is_complete: bool,
}

/// What runs before kubeadm: each command, and each script among the files.
fn scripts(config: &Tree) -> impl Iterator<Item = &str> {
    let commands = ["/bootCommands", "/preKubeadmCommands"].into_iter().flat_map(move |list| config.items_at(list));
    let is_script = |file: &&Tree| {
        file.text_at("/content").is_some_and(|content| content.starts_with("#!"))
            || file.text_at("/path").is_some_and(|path| path.ends_with(".sh") || path.ends_with(".service"))
    };
    let in_files = config.items_at("/files").iter().filter(is_script).filter_map(|file| file.at("/content"));
    commands.chain(in_files).chain(config.at("/ignition/containerLinuxConfig/additionalConfig")).filter_map(Tree::text)
}

/// Makes unknown each value in which a command replaces a word, such as `@@HOSTNAME@@`, before kubeadm reads it.
pub fn hide_stand_ins(config: &mut Tree) {
    fn hide(tree: &mut Tree, words: &[String]) {
        if tree.text().is_some_and(|text| words.iter().any(|word| text.contains(word))) {
            *tree = unknown_value("a command puts it in", &tree.origin);
        }
        match &mut tree.value {
            Value::List(items) => items.iter_mut().for_each(|item| hide(item, words)),
            Value::Map(entries) => entries.iter_mut().for_each(|entry| hide(&mut entry.value, words)),
            Value::Null | Value::Scalar(_) => {}
        }
    }
    let editing = scripts(config).filter(|script| KUBEADM_FILES.iter().any(|name| script.contains(name)));
    let words: Vec<String> = editing.flat_map(stand_ins).map(str::to_owned).collect();
    if !words.is_empty() {
        let sections = config.entries_mut().iter_mut().filter(|section| section.key.ends_with("Configuration"));
        sections.for_each(|section| hide(&mut section.value, &words));
    }
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Files<'_> {
    /// Each with its path on the machine.
    pub fn entries(&self) -> impl Iterator<Item = (String, &Tree)> {
        let listed = self.object.config().map_or(&[][..], |config| config.items_at("/files"));
        listed.iter().filter_map(|file| {
            Some((normalise(&Path::new("/").join(known_text(file, "/path")?)).to_string_lossy().into_owned(), file))
        })
    }

    pub fn scripts_naming(&self, text: &str) -> Vec<&str> {
        self.object.config().into_iter().flat_map(scripts).filter(|script| script.contains(text)).collect()
    }

    fn content(&self, path: &str, file: &Tree) -> Content {
        let not_known = |why: &str| Content::Unknown(Some(why.to_owned()));
        if self.scripts_naming(path).iter().any(|script| EDITORS.iter().any(|word| script.contains(word))) {
            return not_known("a command may change it");
        }
        if file.at("/append").is_some_and(|append| append.to_json() != false) {
            return not_known("it is added to what the machine's image has there");
        }
        let (written, in_secret) = match (file.at("/contentFrom"), file.at("/content")) {
            (None, Some(content)) => (content, false),
            (None, None) => (&Tree::default(), false),
            (Some(from), _) => match self.in_secret(from) {
                Some(found) => found,
                None => return not_known("its Secret is not in this file"),
            },
        };
        let encoding = file.text_at("/encoding").unwrap_or_default();
        let is_encoded = in_secret || !encoding.is_empty();
        if is_unknown(written) && (is_encoded || written.text().is_some_and(is_only_placeholders))
            || file.at("/encoding").is_some_and(is_unknown)
        {
            return not_known("a placeholder stands for its content");
        }
        let Some(place) = written.origin.place.as_ref().or(file.origin.place.as_ref()) else {
            return Content::Unknown(None);
        };
        if !is_encoded {
            return Source::inside(written).map_or_else(|| standing_at(place, b""), Content::Text);
        }
        let layers = usize::from(in_secret) + usize::from(encoding.ends_with("base64"));
        match unpack(written.text().unwrap_or_default(), layers, encoding.starts_with("gzip")) {
            Ok(bytes) => standing_at(place, &bytes),
            Err(form) => {
                let message = format!("the content of `{path}` is not {form}");
                Content::Unreadable(InputError { place: place.clone(), message })
            }
        }
    }

    /// The value in a Secret, and whether the Secret holds it as base64.
    fn in_secret(&self, from: &Tree) -> Option<(&Tree, bool)> {
        let secret = self.object.find(self.objects, Kind::Secret, from.text_at("/secret/name")?)?;
        let key = from.text_at("/secret/key")?;
        let under = |section: &str| secret.tree.get(section)?.get(key);
        // SOPS leaves the keys, and encrypts the values.
        if secret.tree.get("sops").is_some() {
            return None;
        }
        under("stringData").map(|text| (text, false)).or_else(|| Some((under("data")?, true)))
    }

    /// Whether `files` has one that nothing else names, at nearly this path.
    fn has_namesake(&self, path: &str) -> bool {
        let all = self.object.config().map(|config| config.to_json().to_string()).unwrap_or_default();
        let is_kubernetes = |path: &str| path.starts_with("/etc/kubernetes/");
        self.entries().any(|(other, _)| {
            let is_moved = name_of(&other) == name_of(path) && is_kubernetes(&other) && is_kubernetes(path);
            (is_moved || is_slip(&other, path)) && all.matches(other.as_str()).count() == 1
        })
    }
}

/// Fails with the form that the text lacks.
fn unpack(text: &str, layers_of_base64: usize, is_gzip: bool) -> Result<Vec<u8>, &'static str> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..layers_of_base64 {
        bytes = from_base64(&bytes).ok_or("base64")?;
    }
    if is_gzip { from_gzip(&bytes, MAX_FILE_BYTES).ok_or("gzip") } else { Ok(bytes) }
}

impl Supply for Files<'_> {
    fn file(&self, path: &str) -> Option<HostFile> {
        if let Some((_, file)) = self.entries().find(|(own, _)| own == path) {
            let at = file.at("/path").unwrap_or(file).origin.clone();
            return Some(HostFile { content: self.content(path, file), origin: Origin { layer: self.layer, ..at } });
        }
        let listed = self.object.config().and_then(|config| config.at("/files"));
        let has_unknown = listed.is_some_and(|files| is_unknown(files) || files.items().len() > self.entries().count());
        let folder = Path::new(path).parent().and_then(Path::to_str).filter(|folder| folder.matches('/').count() > 2);
        let content =
            if [Some(name_of(path)), folder].into_iter().flatten().any(|it| !self.scripts_naming(it).is_empty()) {
                Content::Unknown(Some("a command may make it".into()))
            } else if has_unknown || !self.is_complete {
                Content::Unknown(Some("a patch or a placeholder may bring it".into()))
            } else if self.has_namesake(path) {
                Content::Absent
            } else {
                return None;
            };
        Some(HostFile { content, origin: Origin::of(self.layer) })
    }

    fn paths_below(&self, folder: &str) -> Vec<String> {
        let mut paths: Vec<String> = self.entries().map(|(path, _)| path).collect();
        paths.retain(|path| Path::new(path).starts_with(folder));
        paths.sort();
        paths
    }
}
