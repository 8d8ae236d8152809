//! `adopt` gives back the `host` and the `backups` that burgee has set up.

use super::*;

#[test]
fn host_settings_and_backups_come_back() {
    let sim = plain();
    let written = "backups: {every: 6h, keep: 3}
host:
  sysctls: {vm.max_map_count: 262144}
  modules: [br_netfilter]
  registries: {docker.io: {mirrors: [mirror.example.com], ca: /etc/ssl/mirror.crt}}
components: {kubelet: {config: {protectKernelDefaults: true}}}";
    apply(&sim, &file(written));
    let text = adopted(&sim, &[]);
    for part in
        ["every: 6h", "vm.max_map_count: 262144", "[br_netfilter]", "[https://mirror.example.com]", "mirror.crt"]
    {
        assert_eq!(text.matches(part).count(), 1, "{part}\n{text}");
    }
    assert!(!text.contains("overcommit"), "{text}");
}

#[test]
fn a_login_stays_on_the_nodes_and_must_be_written_again() {
    let sim = plain();
    apply(&sim, &file("host: {registries: {docker.io: {mirrors: ['https://me:hunter2@mirror.example.com']}}}"));
    let host = Target { name: "cp1".into(), ssh: Ssh::default() };
    let discovered = adopt::discover(&sim, &[host], &[]).unwrap();
    let imported = adopt::describe(&discovered, Path::new("cluster.yaml"), Catalogs::embedded()).unwrap();
    let text = imported.text.unwrap();
    assert!(text.contains("https://***@mirror.example.com") && !text.contains("Basic"), "{text}");
    assert!(imported.findings.iter().any(|it| it.is_error() && it.message.contains("in place of its login")));
}
