//! The findings that any kind of named file may draw.

use crate::finding::Code;

pub static CODES: &[&Code] =
    &[&DUPLICATE_ENTRY, &FILE_ABSENT, &FILE_NOT_SEEN, &NEVER_MATCHES, &SOCKET_NOT_MOUNTED, &WRONG_KIND];

pub static FILE_NOT_SEEN: Code = Code {
    name: "file-not-seen",
    summary: "a flag names a file that burgee would check, but cannot see",
    details: "A mistake in an audit policy or in an admission, authentication or encryption configuration stops the \
              component as surely as a mistyped flag. burgee checks such a file where the input brings it, where \
              `--root` names a copy of the node's files, and in `plan`, which reads it from the node.",
    example: flag_example!("apiServer:", "tracing-config-file" = "/etc/kubernetes/pki/tracing.yaml"),
};

pub static FILE_ABSENT: Code = Code {
    name: "file-absent",
    summary: "a file that the component must read is not on the node",
    details: "burgee looked for the file among the node's, and nothing in the input puts it there. The component \
              exits with \"no such file\".",
    example: "audit-policy-file: /etc/kubernetes/audit/polcy.yaml\n",
};

pub static SOCKET_NOT_MOUNTED: Code = Code {
    name: "socket-not-mounted",
    summary: "a named file points at a socket that the component's container cannot see",
    details: "The API server starts, and fails each time that it needs the socket. Without its KMS plugin it does not \
              become ready, and without its egress proxy `kubectl logs` and `exec` fail. Mount the socket's folder.",
    example: "uds: {udsName: /run/konnectivity/server.sock}\n",
};

pub static WRONG_KIND: Code = Code {
    name: "wrong-kind",
    summary: "a named file is empty, or has an `apiVersion` or a `kind` that its reader does not take",
    details: "The component picks the file's format by these two keys, and exits if it has none for them. Early API \
              versions are retired in time, so a file that has worked for years may stop an upgrade.",
    example: "# audit-policy.yaml\napiVersion: audit.k8s.io/v1beta1\nkind: Policy\n",
};

pub static DUPLICATE_ENTRY: Code = Code {
    name: "duplicate-entry",
    summary: "a list in a named file has the same name or item twice",
    details: "The component refuses the file, or uses only one of the two. The message says which.",
    example: "plugins:\n- {name: PodSecurity, path: first.yaml}\n- {name: PodSecurity, path: second.yaml}\n",
};

pub static NEVER_MATCHES: Code = Code {
    name: "never-matches",
    summary: "a rule in a named file, or a name in one, can match nothing",
    details: "The component starts without a word. An earlier rule takes all that this one would match, or it names \
              a verb, a group or a resource in a way that no request does. Resources are plural and in lower case, \
              and each belongs to one API group.",
    example: "rules:\n- level: Metadata\n- level: None\n  verbs: [watch]\n",
};
