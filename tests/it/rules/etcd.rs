use super::hold;

#[test]
fn variables_are_judged_as_the_flags_that_they_set() {
    hold(
        &["components", "etcd"],
        &[
            ("1.34.3", "env: {ETCD_QUOTA_BACKEND_BYTES: '8Gi'}", &["error invalid-value 1"]),
            ("1.34.3", "env: {ETCD_QUOTA_BACKEND_BYTES: '8589934592'}", &[]),
            ("1.34.3", "env: {ETCD_HEARTBEAT_INTERVAL: '500'}", &["error out-of-range 1"]),
            ("1.34.3", "flags: {heartbeat-interval: 500}\nenv: {ETCD_ELECTION_TIMEOUT: '5000'}", &[]),
            (
                "1.34.3",
                "flags: {election-timeout: 5000}\nenv: {ETCD_ELECTION_TIMEOUT: '5000'}",
                &["error conflicting-settings 2"],
            ),
            ("1.34.3", "env: {ETCD_QUOTA_BACKEND_BYTE: '8589934592'}", &["warning ignored-setting 1"]),
            ("1.34.3", "env: {ETCD_UNSUPPORTED_ARCH: 'riscv64'}", &[]),
        ],
    );
}

#[test]
fn what_etcd_takes_and_was_not_meant_is_a_warning() {
    hold(
        &["components", "etcd", "flags"],
        &[
            ("1.34.3", "quota-backend-bytes: 8192", &["warning out-of-range 1"]),
            ("1.34.3", "quota-backend-bytes: -1", &[]),
            (
                "1.34.3",
                "listen-client-urls: 'https://127.0.0.1:2379,http://192.0.2.11:2379'",
                &["warning ignored-setting 1"],
            ),
            ("1.34.3", "listen-client-urls: 'https://0.0.0.0:2379,http://127.0.0.1:2378'", &[]),
            ("1.34.3", "auto-compaction-retention: 1h", &[]),
        ],
    );
}

#[test]
fn etcd_3_6_validates_its_gates_and_new_flags() {
    hold(
        &["components", "etcd", "flags"],
        &[
            ("1.34.3", "feature-gates: {LeaseCheckpointPersist: true}", &["error needs-gate 1"]),
            ("1.34.3", "feature-gates: {LeaseCheckpointPersist: true, LeaseCheckpoint: true}", &[]),
            ("1.34.3", "log-format: text", &["error invalid-choice 1"]),
            ("1.34.3", "log-format: console", &[]),
            ("1.34.3", "compact-hash-check-time: 0s", &["error out-of-range 1"]),
            ("1.34.3", "compact-hash-check-time: 1m", &[]),
            (
                "1.34.3",
                "discovery-endpoints: 'https://192.0.2.1:2379'\ndiscovery-token: a",
                &["error conflicting-settings 1"],
            ),
        ],
    );
}

#[test]
fn an_empty_list_of_urls_does_not_leave_kubeadms_in_place() {
    hold(
        &["components", "etcd", "flags"],
        &[
            ("1.34.3", "listen-peer-urls: ''", &["error missing-setting 1"]),
            ("1.34.3", "listen-metrics-urls: ''", &["error probe-fails 1"]),
            ("1.34.3", "listen-metrics-urls: 'http://0.0.0.0:2381'", &[]),
            ("1.34.3", "initial-cluster: ''\ndiscovery-srv: example.com", &[]),
        ],
    );
}

#[test]
fn etcd_takes_its_own_words() {
    hold(
        &["components", "etcd", "flags"],
        &[
            ("1.21.2", "log-level: INFO", &["error invalid-choice 1"]),
            ("1.36.3", "log-level: Info", &[]),
            ("1.36.3", "log-level: warning", &["error invalid-choice 1"]),
            ("1.37.1", "log-level: warning", &[]),
            ("1.34.3", "backend-bbolt-freelist-type: hashmap", &["error ignored-setting 1"]),
            ("1.34.3", "backend-bbolt-freelist-type: array", &[]),
            ("1.34.3", "auto-compaction-retention: -9h", &["error ignored-setting 1"]),
            ("1.34.3", "discovery-token: a", &["error missing-setting 1"]),
        ],
    );
}
