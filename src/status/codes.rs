//! What only `status` finds.

use crate::finding::Code;

pub static CODES: &[&Code] = &[
    &BACKUP_OVERDUE,
    &COMPONENT_DOWN,
    &DRIFT,
    &ETCD_ALARM,
    &ETCD_NEARLY_FULL,
    &ETCD_UNWELL,
    &LOCK_HELD,
    &NODE_NOT_READY,
    &NODE_UNREACHABLE,
    &WORK_UNFINISHED,
];

const EXAMPLE: &str = "burgee status cluster.yaml\n";

pub static BACKUP_OVERDUE: Code = Code {
    name: "backup-overdue",
    summary: "the backups that the file asks for are not being made",
    details: "The timer's last run has failed on a node, or the newest backup is more than twice as old as \
              `backups.every`.",
    example: EXAMPLE,
};

pub static COMPONENT_DOWN: Code = Code {
    name: "component-down",
    summary: "a component is not running, or fails its health check",
    details: "Each process is asked on its own node, because the API shows a static pod as Ready long after it has died.",
    example: EXAMPLE,
};

pub static DRIFT: Code = Code {
    name: "drift",
    summary: "what runs differs from the cluster file",
    details: "The differences are those that `plan` shows. Either a node was changed by hand, or the file has changed \
              since the last `apply`.",
    example: EXAMPLE,
};

pub static ETCD_ALARM: Code = Code {
    name: "etcd-alarm",
    summary: "etcd has raised an alarm",
    details: "Under NOSPACE it takes no writes, because a member's database has reached its quota. CORRUPT means that a \
              member's data differs from the others'. One member's alarm binds them all, and stays until it is disarmed.",
    example: EXAMPLE,
};

pub static ETCD_NEARLY_FULL: Code = Code {
    name: "etcd-nearly-full",
    summary: "an etcd database has reached four fifths of its quota",
    details: "At the quota, etcd takes no more writes. Free pages count towards it until the member is defragmented.",
    example: EXAMPLE,
};

pub static ETCD_UNWELL: Code = Code {
    name: "etcd-unwell",
    summary: "etcd has no quorum, or one of its members does not do its part",
    details: "The member does not answer, is still a learner, or is of another cluster than the rest. Each member that \
              is missing brings etcd closer to losing its majority, without which nothing can be written.",
    example: EXAMPLE,
};

pub static LOCK_HELD: Code = Code {
    name: "lock-held",
    summary: "a run of burgee, or one of its timers, is at work",
    details: "What `status` sees may be a step of that work. The lock of a run that died lapses within a minute.",
    example: EXAMPLE,
};

pub static NODE_NOT_READY: Code = Code {
    name: "node-not-ready",
    summary: "a node of the file takes no pods",
    details: "It is in no cluster, the API has no Node of its name, or that Node is not Ready.",
    example: EXAMPLE,
};

pub static NODE_UNREACHABLE: Code = Code {
    name: "node-unreachable",
    summary: "a node cannot be read",
    details: "The other nodes are shown all the same. Leave out a node that is known to be down with `--skip`.",
    example: EXAMPLE,
};

pub static WORK_UNFINISHED: Code = Code {
    name: "work-unfinished",
    summary: "a command was interrupted",
    details: "Running the same command again finishes its work. While a run holds the lock this is only a note, since \
              that run may still be at it.",
    example: EXAMPLE,
};
