//! The risks of a drain. The last paragraph of the details is the safe sequence.

use crate::finding::Code;

pub static DRAIN_BLOCKED: Code = Code {
    name: "drain-blocked",
    summary: "a drain would not finish",
    details: "A disruption budget allows no eviction, or allows the next one only after a replacement that no node \
              can take. Or a pod is under two budgets, which the API refuses to evict, or has no controller, which \
              kubectl refuses to delete. A budget that may only be recovering from an earlier drain of burgee's is a \
              note.\n\nMend the budget or move the pods first. Give `--allow` where something clears the way in \
              time, such as a `preDrain` hook or an operator that acts on the cordon; the drain then waits for \
              `rollout.drainTimeout`, and never overrides a budget.",
    example: "rollout: {drain: always}\n",
};

pub static EMPTYDIR_DATA: Code = Code {
    name: "emptydir-data",
    summary: "a drain deletes the data in `emptyDir` volumes",
    details: "An evicted pod's `emptyDir` is gone for good. `--allow` accepts that for the workloads that the plan \
              names, wherever their pods are by then; a drain that meets another stops before it evicts \
              anything.\n\nSave the data, or annotate pods that can lose it with \
              `cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: VOLUME,VOLUME`.",
    example: "rollout: {drain: always}\n",
};
