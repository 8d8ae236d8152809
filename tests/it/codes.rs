use burgee::cli::all_codes;

use crate::support::Folder;

#[test]
fn names_are_unique() {
    let names: Vec<&str> = all_codes().iter().map(|code| code.name).collect();
    assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
}

#[test]
fn each_example_draws_its_finding() {
    let runnable =
        all_codes().into_iter().filter(|code| code.example.contains("apiVersion:") && !code.example.starts_with('#'));
    let draws = |name: &str, example| {
        Folder::new()
            .with("input", example)
            .findings("input")
            .iter()
            .any(|finding| finding.split(' ').nth(1) == Some(name))
    };
    let silent: Vec<&str> = runnable.filter(|code| !draws(code.name, code.example)).map(|code| code.name).collect();
    assert_eq!(silent, [""; 0]);
}

#[test]
fn a_code_is_explained_offline() {
    let ran = Folder::new().run("codes implicit-list");
    assert!(ran.stdout.contains("tls-cipher-suites: {$add:"), "{}", ran.stdout);
    let mistyped = Folder::new().run("codes implicit-lst");
    assert_eq!((mistyped.status, mistyped.stderr.contains("`implicit-list`")), (2, true));
}

#[test]
fn a_finding_about_the_nodes_offers_no_comment_to_accept_it() {
    for name in ["boot-swap", "etcd-alarm", "defrag-refused", "bad-backup"] {
        let ran = Folder::new().run(&format!("codes {name}"));
        assert!(ran.status == 0 && !ran.stdout.contains("burgee: ignore"), "{name}: {}{}", ran.stdout, ran.stderr);
    }
}
