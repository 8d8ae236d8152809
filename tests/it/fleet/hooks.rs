//! Hooks in a rollout. The scripts are really run, so these need GNU's tools.
#![cfg(target_os = "linux")]

mod prepare;

use super::*;
use crate::support::Folder;

const DRAINING: &str = "pools: {a: {rollout: {drain: always}, components: {kubelet: {config: {maxPods: 42}}}}}\n";

fn plain() -> Sim {
    let sim = super::plain();
    sim.world().around.runs_hooks = true;
    sim
}

fn with_script(script: &str, settings: &str) -> Resolved {
    file_with(&format!("{DRAINING}{settings}"), &MemoryFiles::default().with("hook.sh", script))
}

#[test]
fn hooks_run_around_a_drain_and_only_on_nodes_that_change() {
    let (sim, folder) = (plain(), Folder::new());
    let script =
        "echo \"$BURGEE_HOOK $BURGEE_NODE $BURGEE_ROLE $BURGEE_POOL $BURGEE_KUBERNETES $https_proxy $ODD\" >>\"$LOG\"";
    let env = serde_json::json!({"LOG": folder.path("log"), "ODD": "it's $(id) `id` \\ \"%H\""});
    let hooks = format!("hooks: {{prepare: hook.sh, preDrain: hook.sh, postReady: hook.sh, env: {env}}}\n");
    let proxy = "proxy: {https: 'http://proxy.example.com:3128'}\n";
    apply(&sim, &file(proxy));
    sim.world().log.clear();
    let resolved = with_script(script, &format!("{hooks}{proxy}"));
    assert!(!plan_of(&sim, &resolved).to_json().to_string().contains("$BURGEE_HOOK"));
    apply(&sim, &resolved);
    let rest = "w1 worker a 1.33.4 http://proxy.example.com:3128 it's $(id) `id` \\ \"%H\"";
    assert_eq!(folder.read("log"), format!("preDrain {rest}\npostReady {rest}\n"));
    let log = sim.world().log.clone();
    let steps: Vec<&str> = log.iter().filter_map(|it| it.strip_prefix("w1 ")).collect();
    assert_eq!(
        (&steps[..3], &steps[steps.len() - 3..]),
        (&["hook", "patch", "drain"][..], &["confirm", "hook", "patch"][..])
    );
}

#[test]
fn a_script_is_run_by_its_own_interpreter_however_it_was_saved() {
    let stops_early = "\u{feff}#!/bin/sh -e\r\necho first\r\nfalse\r\necho second\r\n";
    let failures = try_apply(&plain(), &with_script(stops_early, "hooks: {preDrain: hook.sh}"));
    assert_eq!(failures[0].reason, "the preDrain hook `hook.sh` ended with status 1");
    assert_eq!(failures[0].last_words, ["first"]);
    apply(&plain(), &with_script("#!/usr/bin/env cat\nexit 1\n", "hooks: {preDrain: hook.sh}"));
}

#[test]
fn a_failed_hook_stops_the_rollout_and_shows_no_secret() {
    let sim = plain();
    let script = "seq 30; echo \"$https_proxy p/ss\"; echo \"sent $API_TOKEN\" >&2; exit 3";
    let settings = "proxy: {https: 'http://me:p%2Fss@proxy.example.com:3128'}\n";
    apply(&sim, &file(settings));
    let hooks = "hooks: {preDrain: hook.sh, env: {API_TOKEN: abc}}";
    let failures = try_apply(&sim, &with_script(script, &format!("{settings}{hooks}")));
    let words = &failures[0].last_words;
    assert_eq!(words[0], "21");
    assert_eq!(words[10..], ["http://me:***@proxy.example.com:3128 ***", "sent ***"]);
    assert!(!sim.world().log.contains(&"w1 drain".into()));
}

#[test]
fn a_hook_that_hangs_is_stopped() {
    let failures =
        try_apply(&plain(), &with_script("echo waiting; sleep 600", "hooks: {preDrain: hook.sh, timeout: 1s}"));
    assert!(failures[0].reason.contains("was stopped after 1 s"), "{failures:?}");
    assert_eq!(failures[0].last_words, ["waiting"]);
}

#[test]
fn a_drained_node_stays_cordoned_until_its_hook_has_passed() {
    let sim = plain();
    let is_cordoned = || sim.world().api.nodes["w1"]["spec"]["unschedulable"] == true;
    for _ in 0..2 {
        assert_eq!(try_apply(&sim, &with_script("exit 1", "hooks: {postReady: hook.sh}")).len(), 1);
        assert!(is_cordoned());
    }
    apply(&sim, &with_script("exit 0", "hooks: {postReady: hook.sh}"));
    assert!(!is_cordoned());
}

#[test]
fn an_edited_script_makes_a_saved_plan_stale() {
    let sim = plain();
    let digest = |script| plan_of(&sim, &with_script(script, "hooks: {preDrain: hook.sh}")).to_json()["digest"].take();
    assert_eq!(digest("true"), digest("true"));
    assert_ne!(digest("true"), digest("reboot"));
}
