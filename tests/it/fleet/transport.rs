//! The real node-side shell, in a scratch folder, behind stand-ins for ssh, sudo and id.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;

use burgee::model::cluster::Ssh;
use burgee::remote::{Call, Error, OpenSsh, Patience, Script, Session};

use super::*;

/// Also keeps the shell that it starts from this machine's systemd and `/run`.
const SUDO: &str = r#"
    until [ "$1" = sh ] || [ "$1" = true ]; do option=$option$1; shift; done
    case $option in *-n*) echo "sudo: a password is required" >&2; exit 1 ;; esac
    [ "$1" = true ] || set -- sh -c "$(printf %s "$3" | command -p sed "s,systemctl,false,g; s,/run/,${0%/*}/,g")"
    read -r password && [ "$password" = sesame ] && exec "$@"
    echo "sudo: 1 incorrect password attempt" >&2; exit 1"#;

struct Login {
    session: Box<dyn Session>,
    folder: tempfile::TempDir,
}

fn log_in(ssh: &str, password: Option<&str>) -> Result<Login, Error> {
    log_in_with(ssh, password, Patience::default())
}

fn log_in_with(ssh: &str, password: Option<&str>, patience: Patience) -> Result<Login, Error> {
    let folder = tempfile::tempdir().unwrap();
    let ssh = format!("PATH={}:$PATH; {ssh}", folder.path().display());
    for (name, text) in [("ssh", &*ssh), ("id", "echo 1000"), ("sudo", SUDO)] {
        // A child process writes it, because a file that this one has open for writing cannot be run.
        let write = ["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0""#];
        std::process::Command::new("sh").args(write).arg(folder.path().join(name)).arg(text).status().unwrap();
        std::fs::set_permissions(folder.path().join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let transport = OpenSsh {
        program: folder.path().join("ssh"),
        sudo_password: password.map(Into::into),
        patience,
        ..OpenSsh::default()
    };
    let target = Target { name: "n".into(), ssh: Ssh { host: Some("localhost".into()), ..Ssh::default() } };
    Ok(Login { session: transport.connect(&target)?, folder })
}

fn call(text: &'static str) -> Call {
    Call::new(Script { name: "trial", text })
}

#[test]
fn arguments_and_inputs_arrive_as_they_are() {
    let Login { session, folder: _folder } = log_in("printf 'a login script talks'; exec sh", Some("sesame")).unwrap();
    let (text, bytes) = ("it's \"$(exit)\" `a` \\ é\n\nb", (0..=255).collect::<Vec<u8>>().repeat(400));
    let output = session
        .run(&call(r#"printf %s "$1"; cat "a b/c"; echo oops >&2; exit 3"#).arg(text).input("a b/c", &*bytes))
        .unwrap();
    assert_eq!((output.status, &*output.stderr), (3, "oops\n"));
    assert!(output.stdout == [text.as_bytes(), &bytes].concat());
    assert_eq!(session.run(&call("ls")).unwrap().stdout, b"", "each call has a folder of its own");
}

#[test]
fn the_shell_works_in_the_scratch_folder() {
    let Login { session, folder } = log_in("exec sh", Some("sesame")).unwrap();
    let home = String::from_utf8(session.run(&call(r#"echo "$HOME""#)).unwrap().stdout).unwrap();
    assert!(Path::new(&home).starts_with(folder.path()), "{home}");
}

#[test]
fn a_script_that_hangs_or_floods_is_stopped_and_the_session_goes_on() {
    let Login { session, folder: _folder } = log_in("exec sh", Some("sesame")).unwrap();
    assert_eq!(
        session.run(&call("sleep 60").timeout(Duration::from_secs(1))).unwrap_err(),
        Error::TimedOut("trial", 1)
    );
    assert_eq!(session.run(&call("yes")).unwrap_err(), Error::Flooded("trial", 64));
    assert_eq!(session.run(&call("echo fine")).unwrap().stdout, b"fine\n");
}

#[test]
fn a_stream_may_be_larger_than_any_answer_and_ends_with_its_status() {
    let Login { session, folder: _folder } = log_in("exec sh", Some("sesame")).unwrap();
    let mut received = Vec::new();
    let output = session.stream(&call("head -c 70000000 /dev/zero; echo end; echo oops >&2; exit 3"), &mut received);
    let output = output.unwrap();
    assert_eq!((output.status, &*output.stderr, output.stdout.len()), (3, "oops\n", 0));
    assert!(received.len() == 70_000_004 && received.ends_with(b"end\n"));
    assert_eq!(session.run(&call("echo fine")).unwrap().stdout, b"fine\n");

    let mut full: &mut [u8] = &mut [0; 9];
    assert!(matches!(session.stream(&call("yes"), &mut full), Err(Error::Local(_))));
}

#[test]
fn a_failed_login_names_its_cause() {
    let failure = |ssh: &str, password| log_in(ssh, password).err().unwrap();
    assert_eq!(failure("exec sh", None), Error::NoRoot("sudo: a password is required".into()));
    assert_eq!(failure("exec sh", Some("wrong")), Error::NoRoot("sudo: 1 incorrect password attempt".into()));
    assert_eq!(failure("echo 'Host key verification failed.' >&2", None), Error::UnknownHostKey);
    assert!(matches!(failure("echo 'ops@n: Permission denied (publickey).' >&2", None), Error::Denied(_)));
    assert!(matches!(failure("exec yes", None), Error::Denied(_)));
}

#[test]
fn a_connection_that_times_out_during_the_login_is_no_fault_of_sudo_or_the_user() {
    const SHELL: &str = "echo burgee:shell; echo burgee:shell >&2";
    let failure = |before: &str, words: &str| log_in(&format!("{before}; echo '{words}' >&2; exit 255"), None).err();
    for words in [
        "Timeout, server 192.0.2.1 not responding.",
        "Read from remote host 192.0.2.1: Connection timed out",
        "client_loop: send disconnect: Broken pipe",
        "Connection to 192.0.2.1 closed by remote host.",
    ] {
        for before in [SHELL, "echo a login script talks"] {
            assert_eq!(failure(before, words), Some(Error::Unreachable(words.into())), "{before}");
        }
    }
    let of_sudo = "sudo: timed out reading password";
    assert_eq!(failure(SHELL, of_sudo), Some(Error::NoRoot(of_sudo.into())));
}

#[test]
fn a_node_that_falls_silent_or_never_stops_is_given_up() {
    let brief = Patience { login: Duration::from_secs(1), travel: Duration::ZERO };
    assert_eq!(log_in_with("exec sleep 60", None, brief).err(), Some(Error::TimedOut("ssh", 1)));
    assert!(matches!(log_in("exec yes burgee:shell", None).err(), Some(Error::NoRoot(_))));

    let after_login = |then: &str| {
        let patience = Patience { travel: Duration::ZERO, ..Patience::default() };
        let Login { session, folder: _folder } =
            log_in_with(&format!("echo burgee:ready; {then}"), None, patience).unwrap();
        let timeout = Duration::from_secs(if then.contains("sleep") { 1 } else { 60 });
        (session.run(&call("true").timeout(timeout)).unwrap_err(), session.is_alive())
    };
    assert_eq!(after_login("exec sleep 60"), (Error::TimedOut("trial", 1), false));
    assert_eq!(after_login("echo burgee:0 9 0; exec sleep 60"), (Error::TimedOut("trial", 1), false));
    assert_eq!(after_login("exec yes"), (Error::Lost, false));
    assert_eq!(after_login("exec yes burgee:0 99999999999 0"), (Error::Lost, false));
}

#[test]
fn nothing_of_roots_environment_reaches_a_script() {
    let folder = crate::support::Folder::new().with(".kube/kuberc", "").with("bin/sed", "").with("bin/rare", "");
    let home = folder.path("").display().to_string();
    let odd = "KUBERC KUBECONFIG KUBECTL_KUBERC ETCDCTL_ENDPOINTS SYSTEMD_PAGER POSIXLY_CORRECT CDPATH TMPDIR LANG TZ";
    let odd: Vec<String> = odd.split(' ').map(|name| format!("{name}={home}")).collect();
    let ssh = format!("chmod +x {home}/bin/*; exec env HOME={home} PATH={home}/bin:$PATH {} sh", odd.join(" "));
    let Login { session, folder: _folder } = log_in(&ssh, Some("sesame")).unwrap();
    let said = |text| String::from_utf8(session.run(&call(text)).unwrap().success().unwrap()).unwrap();
    let names = said(r"env | cut -d = -f 1 | grep -vxE '_|SHLVL|(OLD)?PWD' | sort | tr '\n' ' '");
    assert_eq!(names, "BURGEE_TMP HOME LC_ALL PATH ");
    assert_eq!(said(r#"[ -d "$HOME" ] && [ ! -e "$HOME/.kube" ] && umask"#), "0077\n");
    assert!(!said("command -v sed").contains(&home) && said("command -v rare").contains(&home));
}

#[test]
fn what_a_node_says_in_place_of_a_shell_is_shown_without_its_banner() {
    const ADVICE: &str = r#"Please login as the user "ubuntu" rather than the user "root"."#;
    let failure = |then: &str| log_in(&format!("echo 'Authorised use only' >&2; {then}"), None).err().unwrap();
    assert_eq!(failure(&format!("echo '{ADVICE}'; echo; exit 142")), Error::Denied(ADVICE.into()));
    assert_eq!(failure("exec sh"), Error::NoRoot("sudo: a password is required".into()));
    let denial = "ops@n: Permission denied (publickey).";
    assert_eq!(failure(&format!("echo '{denial}' >&2")), Error::Denied(denial.into()));
}

#[test]
fn a_dropped_login_is_tried_again_in_the_words_of_any_ssh() {
    let drop_once = |words: &str| {
        // A newer ssh prints nothing of it at the level ERROR.
        let say = format!(r#"case "$*" in *LogLevel=INFO*) printf '{words}\r\n' >&2 ;; esac; exit 255"#);
        log_in(&format!(r#"if mkdir "$0.tried" 2>/dev/null; then {say}; fi; exec sh"#), Some("sesame")).map(drop)
    };
    assert_eq!(drop_once("kex_exchange_identification: read: Connection reset by peer"), Ok(()));
    assert_eq!(drop_once("Connection closed by 192.0.2.1 port 22"), Ok(()));
    let beyond_jump = drop_once(r"channel 0: open failed: connect failed\nConnection closed by UNKNOWN port 65535");
    assert!(matches!(beyond_jump, Err(Error::Unreachable(said)) if said.contains("open failed")));
}
