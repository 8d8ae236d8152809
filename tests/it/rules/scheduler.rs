use super::hold;

#[test]
fn plugins_validate_their_args_by_release() {
    hold(
        &["components", "kube-scheduler", "config"],
        &[
            (
                "1.35.6",
                "profiles:\n- schedulerName: default-scheduler\n  pluginConfig:\n  - name: NodeResourcesFit\n    \
                 args: {scoringStrategy: {type: MostAllocated, requestedToCapacityRatio: {shape: \
                 [{utilization: 0, score: 1}]}}}",
                &["warning ignored-setting 5"],
            ),
            (
                "1.36.3",
                "profiles:\n- schedulerName: default-scheduler\n  pluginConfig:\n  - name: NodeResourcesFit\n    \
                 args: {scoringStrategy: {type: MostAllocated, requestedToCapacityRatio: {shape: \
                 [{utilization: 0, score: 1}]}}}",
                &["error scheduler-profile 5"],
            ),
            (
                "1.36.3",
                "profiles:\n- schedulerName: default-scheduler\n  pluginConfig:\n  - name: NodeResourcesFit\n    \
                 args: {scoringStrategy: {type: RequestedToCapacityRatio, requestedToCapacityRatio: \
                 {shape: [{utilization: 0, score: 1}]}}}",
                &[],
            ),
            (
                "1.35.6",
                "profiles:\n- schedulerName: default-scheduler\n  pluginConfig:\n  - name: DynamicResources\n    \
                 args: {bindingTimeout: 1m}",
                &["error needs-gate 5"],
            ),
            (
                "1.36.3",
                "profiles:\n- schedulerName: default-scheduler\n  pluginConfig:\n  - name: DynamicResources\n    \
                 args: {bindingTimeout: 1m}",
                &[],
            ),
            (
                "1.36.3",
                "profiles:\n- schedulerName: default-scheduler\n  pluginConfig:\n  - name: DynamicResources\n    \
                 args: {bindingTimeout: 1ms}",
                &["error out-of-range 5"],
            ),
            (
                "1.34.3",
                "profiles:\n- schedulerName: default-scheduler\n  pluginConfig:\n  - name: PodTopologySpread\n    \
                 args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, whenUnsatisfiable: \
                 DoNotSchedule}]}",
                &["error scheduler-profile 5"],
            ),
            (
                "1.34.3",
                "profiles:\n- schedulerName: default-scheduler\n  pluginConfig:\n  - name: PodTopologySpread\n    \
                 args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: a/b/c, \
                 whenUnsatisfiable: DoNotSchedule}]}",
                &["error invalid-format 5"],
            ),
            (
                "1.34.3",
                "profiles:\n- schedulerName: default-scheduler\n  pluginConfig:\n  - name: PodTopologySpread\n    \
                 args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: \
                 example.com/rack, whenUnsatisfiable: DoNotSchedule}]}",
                &[],
            ),
        ],
    );
}

#[test]
fn profiles_keep_the_default_scheduler() {
    hold(
        &["components", "kube-scheduler", "config"],
        &[
            ("1.34.3", "profiles: {$replace: [{schedulerName: packing}]}", &["warning default-scheduler-lost 1"]),
            ("1.34.3", "profiles: {$replace: [{schedulerName: packing}, {schedulerName: default-scheduler}]}", &[]),
        ],
    );
}
