//! The annotation that says what becomes of an addon's object once it has left the file.
//!
//! It is on the object, so one that somebody deletes and makes anew is no longer burgee's.

use serde_json::Value as Json;

pub const ANNOTATION: &str = "burgee/when-dropped";
/// What burgee gives to each object that it creates.
pub const DELETE: &str = "delete";
pub const KEEP: &str = "keep";
/// The output of `helm template` has this on what must outlive its chart.
const HELM_POLICY: &str = "helm.sh/resource-policy";

pub fn of(object: &Json) -> Option<&str> {
    object["metadata"]["annotations"][ANNOTATION].as_str()
}

/// Whether somebody has asked that it stays.
pub fn is_kept(object: &Json) -> bool {
    keeps(of(object), object["metadata"]["annotations"][HELM_POLICY].as_str())
}

/// A misspelt value keeps the object too.
pub fn keeps(own: Option<&str>, helm_policy: Option<&str>) -> bool {
    own.is_some_and(|it| it != DELETE) || helm_policy == Some(KEEP)
}

/// Gives a manifest this value, unless it writes its own.
pub fn marked(mut manifest: Json, value: Option<&String>) -> Json {
    let annotations = &manifest["metadata"]["annotations"];
    // The API refuses annotations of another shape in its own words.
    let has_room = annotations.is_null() || (annotations.is_object() && annotations[ANNOTATION].is_null());
    if let Some(value) = value.filter(|_| has_room) {
        manifest["metadata"]["annotations"][ANNOTATION] = value.as_str().into();
    }
    manifest
}
