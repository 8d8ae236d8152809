//! Secret `$file`s in an upgrade.

use super::*;
use crate::fleet::secrets::with_telling_path;

fn with_tokens(version: &str, content: &str) -> Resolved {
    let flags = json!({"kube-apiserver": {"flags": {"token-auth-file": {"$file": "users.csv"}}}});
    let settings = json!({"kubernetes": version, "hooks": {"prepare": "prepare.sh"}, "components": flags});
    file_with(&settings.to_string(), &MemoryFiles::default().with("prepare.sh", INSTALL).with("users.csv", content))
}

#[test]
fn a_secret_is_not_overwritten_under_the_old_manifests() {
    let sim = crate::fleet::plain();
    apply(&sim, &with_tokens("1.33.4", "first,a,1"));
    assert_refused(&preview(&sim, &with_tokens("1.34.3", "second,a,1")), "apply-first", "a secret file");
}

#[test]
fn a_path_that_tells_of_its_secret_is_left_behind() {
    let (sim, hash) = with_telling_path("first,a,1", 0o600);
    let new = with_tokens("1.34.3", "first,a,1");
    assert!(!preview(&sim, &new).to_json().to_string().contains(&hash));
    upgrade(&sim, &new);
    assert!(sim.world().nodes.values().all(|node| node.files.keys().all(|path| !path.contains(&hash))));
}
