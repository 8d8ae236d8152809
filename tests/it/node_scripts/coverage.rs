//! Every shell file below `src`, with the test that proves it. That test fails unless it has really run the file.

use super::harness::{SOURCES, Scratch};

/// Makes a test of each function, which is given a new node.
macro_rules! proofs {
    ($($module:ident { $($test:ident: [$($file:literal),+],)+ })+) => {
        const LISTED: &[&str] = &[$($($($file,)+)+)+];

        $(mod $module {
            $(#[test]
            fn $test() {
                super::prove(crate::node_scripts::$module::$test, &[$($file),+]);
            })+
        })+
    };
}

fn prove(test: fn(&Scratch), files: &[&str]) {
    let node = Scratch::new();
    test(&node);
    for file in files {
        assert!(node.has_run(file), "this test is listed for {file}, and has not run it");
    }
}

#[test]
fn every_script_has_a_test() {
    let unlisted: Vec<&str> = SOURCES.keys().map(String::as_str).filter(|file| !LISTED.contains(file)).collect();
    assert!(unlisted.is_empty(), "write a test that runs each of {unlisted:?}, and list it in {}", file!());
}

#[test]
#[should_panic(expected = "has not run it")]
fn to_send_a_script_is_not_to_run_it() {
    prove(|node| assert!(node.sh(&format!("exit 0\n{}", SOURCES["observe/clock.sh"])).is_ok()), &["observe/clock.sh"]);
}

proofs! {
    contract {
        a_machine_is_read_alike: ["observe/binaries.sh", "observe/machine.sh", "observe/certificates.sh"],
        a_named_file_is_opened_unless_it_is_a_key_or_large: ["observe/stage.sh"],
        a_confirmed_change_is_kept: ["execute/pending.sh", "execute/arm.sh", "execute/write.sh", "execute/confirm.sh"],
        a_revert_puts_the_files_back_and_ends_the_change: ["execute/revert.sh"],
        a_change_that_is_left_is_undone_by_its_timer: ["execute/revert.sh"],
        a_change_that_is_taken_over_goes_back_to_before_the_first_run: ["execute/arm.sh", "execute/revert.sh"],
        a_change_that_must_not_revert_stays_so_whoever_takes_it_over: ["execute/arm.sh"],
        nothing_is_armed_on_a_node_that_has_changed_since_the_plan: ["execute/arm.sh"],
        what_is_placed_is_no_part_of_a_change: ["execute/place.sh"],
        a_revert_restarts_again_what_the_change_restarted: ["execute/restart.sh"],
        a_revert_of_objects_restarts_nothing_and_passes_over_one_that_is_gone: ["execute/patch.sh"],
        a_change_of_kube_proxy_is_set_aside_with_its_timer_off: ["execute/shelve.sh"],
        a_hook_tells_its_status_and_its_last_words: ["execute/hook.sh"],
        the_runtime_runs_with_its_proxy_until_that_is_taken_away: ["execute/http_proxy.sh"],
        certificates_and_kubeconfigs_are_changed_under_the_timer:
            ["execute/certs/renew.sh", "execute/certs/discard.sh", "execute/certs/repoint.sh"],
        the_renewal_timer_is_started_and_stopped: ["execute/certs/timer.sh"],
        a_node_that_is_forgotten_keeps_nothing_of_burgees: ["execute/forget.sh"],
        a_second_run_is_told_who_holds_the_lock: ["remote/ssh/lock.sh"],
        the_records_and_the_files_that_they_name_are_read_alike: ["observe/machine.sh"],
        a_sysctl_that_is_not_confirmed_goes_back: ["execute/set_kernel.sh", "observe/kernel/read.sh"],
        a_unit_is_known_as_interrupted_until_its_change_ends: ["execute/unit.sh", "observe/daemons/daemons.sh"],
        the_backups_and_their_timer_are_read_alike: ["execute/backup/timer.sh", "observe/last_backup.sh"],
        an_upload_gets_its_name_only_with_the_right_digest: ["remote/upload.sh"],
    }
    backup {
        a_backup_has_the_keys_and_counts_only_once_it_was_restored:
            ["execute/backup/archive.sh", "execute/backup/fetch.sh"],
        a_key_is_missed_only_if_an_object_still_needs_it: ["execute/backup/keys.sh"],
        the_timer_keeps_the_last_few_and_never_gives_up_the_last_good_one:
            ["execute/backup/scheduled.sh", "execute/backup/fetched.sh", "observe/last_backup.sh"],
        the_backup_timer_is_started_and_stopped: ["execute/backup/timer.sh"],
        etcdutl_is_found_for_each_release_while_etcd_is_stopped: ["remote/etcd_tools.sh"],
        a_large_file_arrives_whole_or_not_at_all: ["remote/upload.sh"],
    }
    boot {
        the_next_boot_is_read_from_fstab_the_units_and_the_mounts: ["observe/boot/boot.sh"],
        containerd_is_asked_about_its_config_only_once_that_is_edited: ["observe/boot/boot.sh"],
        a_reboot_is_proved_by_a_new_boot_id_that_the_kubelet_reports: ["execute/reboot.sh", "execute/boot_id.sh"],
        a_node_asks_for_a_reboot_by_a_file_or_by_needs_restarting: ["observe/boot/asks_for_reboot.sh"],
    }
    certs {
        a_certificate_is_reissued_aside_and_then_moved_in: ["execute/certs/common.sh", "execute/certs/reissue.sh"],
        a_kubelet_is_bootstrapped_with_credentials_that_are_then_taken_away:
            ["execute/certs/token.sh", "execute/certs/bootstrap.sh", "execute/certs/end_bootstrap.sh"],
        only_the_server_changes_in_cluster_info: ["execute/certs/cluster_info.sh"],
        a_listener_is_trusted_only_for_the_very_certificate: ["execute/certs/served.sh"],
        an_endpoint_is_proved_by_an_answer_or_a_refusal_with_either_client: ["execute/certs/endpoint.sh"],
        a_request_is_approved_as_it_was_read: ["execute/certs/approve.sh"],
        the_monthly_renewal_takes_its_turn_and_restarts_all_but_etcd: ["plan/certs/monthly.sh"],
    }
    daemons {
        a_unit_that_fails_gets_its_old_file_from_the_timer: ["execute/unit.sh", "observe/daemons/daemons.sh"],
        containerd_itself_says_where_it_looks_for_registries: ["execute/registries.sh"],
        containerds_config_is_read_with_its_imports: ["observe/daemons/containerd.sh", "observe/daemons/daemons.sh"],
    }
    dropped_objects {
        a_dropped_object_is_found_with_what_would_go_with_it: ["observe/dropped.sh"],
        only_the_very_objects_that_the_plan_saw_are_deleted: ["execute/delete_objects.sh"],
    }
    kernel {
        the_kernel_is_read_as_it_runs_and_as_it_boots: ["observe/kernel/read.sh"],
        modules_and_sysctls_are_set_and_the_timer_takes_them_back: ["execute/set_kernel.sh", "execute/kernel_undo.sh"],
    }
    membership {
        a_join_gets_a_token_and_keys_that_are_taken_back_however_it_ends:
            ["execute/invite.sh", "execute/enrol.sh", "execute/revoke.sh"],
        the_binding_for_the_kubelets_is_made_only_where_it_is_missing: ["execute/bind_kubelet_client.sh"],
        a_member_is_taken_out_of_etcd_unless_it_is_out: ["execute/expel.sh"],
    }
    objects {
        the_api_is_read_through_the_nodes_own_server: ["observe/api.sh"],
        an_object_that_is_refused_does_not_hide_the_others: ["observe/addons.sh"],
        an_addon_is_applied_and_its_definitions_are_waited_for: ["execute/addon.sh"],
        an_object_is_copied_before_it_is_patched_or_deleted: ["execute/patch.sh", "execute/remove_addon.sh"],
        kubectl_gets_each_argument_as_it_is: ["remote/kubectl.sh"],
    }
    observe {
        the_nodes_own_programs_stage_its_files_and_judge_its_flags: ["observe/runtime.sh", "observe/stage.sh"],
        a_node_that_has_not_joined_tells_what_stands_in_its_way: ["observe/newcomer.sh", "observe/clock.sh"],
        the_members_are_those_that_etcd_lists: ["observe/members.sh"],
        an_upgrade_learns_what_is_installed_and_what_kubeadm_will_check:
            ["observe/installed.sh", "observe/installed/system.sh", "observe/installed/objects.sh"],
        a_kubeconfig_is_the_administrators_or_a_new_one_and_no_failure_quotes_it: ["observe/kubeconfig.sh"],
        kubeadm_lists_its_images_for_a_version_without_asking_a_server: ["adopt/images.sh"],
    }
    pending {
        the_timer_runs_from_the_latest_step_until_the_change_ends: ["execute/hold.sh"],
        the_api_server_is_paused_only_between_the_old_etcd_and_the_new: ["execute/new_etcd.sh"],
    }
    remote {
        a_login_serves_requests_in_turn_and_only_the_lock_sees_the_locks_file:
            ["remote/ssh/login.sh", "remote/ssh/serve.sh"],
        a_timers_script_starts_from_an_empty_environment_and_leaves_no_folder: ["remote/environment.sh"],
        kubeadm_has_the_usual_umask_and_the_script_keeps_its_own: ["remote/prelude.sh"],
    }
    restore {
        the_data_is_replaced_only_while_nothing_runs_and_the_old_is_kept: [
            "execute/restore/unpack.sh", "execute/restore/stop.sh", "execute/restore/swap.sh",
            "execute/restore/start.sh", "execute/restore/refresh.sh"
        ],
        the_alarms_of_a_snapshot_are_disarmed_once_there_is_room: ["execute/restore/clear_alarms.sh"],
        a_file_on_a_node_is_handed_over_as_it_is: ["observe/restore/hand_over.sh"],
    }
    services {
        a_component_is_asked_itself_and_its_last_words_are_found: ["execute/probe.sh", "execute/logs.sh"],
    }
    status {
        restarts_an_upgrade_and_a_held_lock_are_told: ["observe/status/activity.sh"],
        a_member_tells_of_itself_with_or_without_a_quorum: ["observe/etcd/etcd.sh"],
        a_dead_endpoint_of_an_external_etcd_hides_no_other: ["observe/etcd/external_etcd.sh"],
        history_is_dropped_once_and_no_alarm_but_nospace_is_disarmed:
            ["execute/defrag/compact.sh", "execute/defrag/defragment.sh", "execute/defrag/disarm.sh"],
    }
    upgrade {
        only_the_way_back_from_the_latest_upgrade_is_kept_and_nothing_of_the_users_goes:
            ["execute/upgrade/backups.sh", "execute/upgrade/flush_files.sh", "execute/upgrade/prune.sh"],
        what_a_power_cut_has_torn_is_put_back_and_what_kubeadm_finished_stays:
            ["execute/upgrade/save_files.sh", "observe/installed/torn.sh", "execute/upgrade/restore_files.sh"],
        a_backup_that_is_made_by_hand_after_kubeadm_has_failed_stays: ["execute/kubeadm.sh"],
        only_a_snapshot_that_is_whole_replaces_the_earlier_one: ["execute/snapshot.sh"],
        kubeadm_needs_room_and_every_member_of_etcd: ["execute/room.sh", "execute/upgrade/etcd_members.sh"],
        what_kubeadm_overwrites_in_the_cluster_is_put_back:
            ["execute/upgrade/readers.sh", "execute/upgrade/proxy_kubeconfig.sh"],
        a_trial_clears_its_jobs_before_and_after: ["execute/upgrade/trial.sh"],
        the_new_kubelet_starts_from_the_units_on_disk_with_nothing_armed: ["execute/new_kubelet.sh"],
    }
}
