//! Values against those that real Ansible rendered. `cargo xtask record-kubespray` records them.

use burgee::source::{Layer, Source, read_documents};

use super::*;

fn assert_agrees(case: &str, hosts_file: &str, host: &str) {
    let folder = Path::new(FIXTURES).join("inventories").join(case);
    let flags = &run_in(&folder, &["explain", hosts_file])["nodes"][host]["kube-apiserver"]["flags"];
    let recorded = fs::read_to_string(folder.join(format!("{host}.ansible.yaml"))).unwrap();
    let documents = read_documents(&Source::new("recorded", &recorded), Layer::Cluster).unwrap();
    let args = documents[1].at("/apiServer/extraArgs").unwrap().items();
    assert!(args.len() > 3);
    for arg in args {
        let name = arg.text_at("/name").unwrap();
        assert_eq!(flags[name]["value"].as_str(), arg.text_at("/value"), "{host} {name}");
    }
}

#[test]
fn expressions_have_the_values_that_ansible_gives_them() {
    assert_agrees("expressions", "inventory/hosts.ini", "cp1.example.com");
}

#[test]
fn the_same_definitions_win_as_in_ansible() {
    for host in ["cp1", "cp2", "cp3"] {
        assert_agrees("precedence", "inventory/hosts.yml", host);
    }
}
