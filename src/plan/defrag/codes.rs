//! What only `etcd defrag` refuses or notes.

use crate::finding::Code;

pub static CODES: &[&Code] = &[&DEFRAG_LEFT_OUT, &DEFRAG_REFUSED, &ETCD_STILL_FULL];

pub static DEFRAG_LEFT_OUT: Code = Code {
    name: "defrag-left-out",
    summary: "an etcd member is not defragmented",
    details: "It does not answer, is a learner, or runs on a node that is not chosen. Each member has a database of its \
              own, and one that is over its quota raises NOSPACE for them all.",
    example: "burgee etcd defrag cluster.yaml --skip cp3\n",
};

pub static DEFRAG_REFUSED: Code = Code {
    name: "defrag-refused",
    summary: "etcd is in no state to be defragmented",
    details: "It must be the etcd that kubeadm runs, with a quorum and with no CORRUPT alarm. A member writes a copy of \
              its data before it frees anything, so its disk needs room for that copy.",
    example: "burgee etcd defrag cluster.yaml\n",
};

pub static ETCD_STILL_FULL: Code = Code {
    name: "etcd-still-full",
    summary: "an etcd member is over its quota with nothing left to free",
    details: "Its history is dropped and its free pages are gone, so what fills it is objects. The NOSPACE alarm stays, \
              because the next write would raise it again. Delete objects, or raise `quota-backend-bytes`.",
    example: "burgee etcd defrag cluster.yaml\n",
};
