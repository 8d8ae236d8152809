//! Values against those that real Ansible rendered. `cargo xtask record-kubespray` records them.

use burgee::catalog::{Catalogs, Component};
use burgee::cli::disk::Disk;
use burgee::inputs::{Input, Options, resolve};
use burgee::source::{Layer, Source, Tree, read_documents};

use super::*;

fn assert_agrees(case: &str, hosts_file: &str, host: &str) {
    let folder = Path::new(FIXTURES).join("inventories").join(case);
    // The flags are made up, so `explain` would hide their values.
    let options = Options { kubespray: Some(Path::new(FIXTURES).join("checkout")), ..Options::default() };
    let (path, catalogs) = (folder.join(hosts_file), Catalogs::embedded());
    let resolved = resolve(Input::File(&path, &fs::read(&path).unwrap()), &options, &Disk, catalogs).resolved.unwrap();
    let group = resolved.groups.iter().find(|group| group.nodes.iter().any(|node| node == host)).unwrap();
    let flags = &group.components[&Component::ApiServer].flags;
    let recorded = fs::read_to_string(folder.join(format!("{host}.ansible.yaml"))).unwrap();
    let documents = read_documents(&Source::new("recorded", &recorded), Layer::Cluster).unwrap();
    let args = documents[1].at("/apiServer/extraArgs").unwrap().items();
    assert!(args.len() > 3);
    for arg in args {
        let name = arg.text_at("/name").unwrap();
        assert_eq!(flags[name].text(), arg.text_at("/value"), "{host} {name}");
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

#[test]
fn each_way_to_write_an_inventory_is_read_as_ansible_reads_it() {
    let read = |name: &str| fs::read_to_string(Path::new(FIXTURES).join(name)).unwrap();
    let recorded: Json = serde_json::from_str(&read("forms.ansible.json")).unwrap();
    let forms = read_documents(&Source::new("forms.yaml", &read("forms.yaml")), Layer::Cluster).unwrap();
    assert_eq!(forms[0].entries().len(), recorded.as_object().unwrap().len());
    for form in forms[0].entries() {
        let (name, files) = (form.key.as_str(), form.value.get("files").unwrap().entries());
        let mut inventory = Inventory(Folder::new()).own_checkout();
        for file in files {
            inventory = inventory.file(&file.key, file.value.text().unwrap());
        }
        let run = |command: &str| run_in(&inventory.0.path(""), &[command, files[0].key.as_str()]);
        let faults = faults_in(&run("check"));
        let expected: Vec<&str> =
            form.value.get("faults").into_iter().flat_map(Tree::items).filter_map(Tree::text).collect();
        assert_eq!(faults, expected, "{name}");

        let real = recorded[name].as_object().unwrap();
        if real.is_empty() {
            assert!(faults.iter().any(|fault| fault.starts_with("error ")), "{name}: Ansible reads no host");
            continue;
        }
        let explained = run("explain");
        let nodes = explained["nodes"].as_object().unwrap();
        assert_eq!(nodes.len(), real.len(), "{name}");
        for (host, pods) in real {
            assert_eq!(&nodes[host]["kubelet"]["config"]["/maxPods"]["value"], pods, "{name} {host}");
        }
    }
}
