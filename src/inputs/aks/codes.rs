//! What can be wrong with an API model.

use crate::finding::Code;

pub static CODES: &[&Code] = &[
    &AMBIGUOUS_ENGINE,
    &CUSTOM_MANIFEST,
    &DEPRECATED_PROPERTY,
    &ENGINE_DELETES,
    &ENGINE_IGNORES,
    &ENGINE_LIST_LOST,
    &ENGINE_OVERRIDES,
    &ENGINE_REFUSES,
    &MISSING_DASHES,
    &NOT_A_CLUSTER_MODEL,
];

/// A model with one master, and this line in its `kubernetesConfig`.
macro_rules! model_with {
    ($line:literal) => {
        model_with!("\"orchestratorRelease\": \"1.24\"", $line)
    };
    ($profile:literal, $line:literal) => {
        concat!(
            "{\"apiVersion\": \"vlabs\", \"properties\": {\n  \"masterProfile\": {\"count\": 1},\n  ",
            "\"orchestratorProfile\": {",
            $profile,
            ", \"kubernetesConfig\": {\n    ",
            $line,
            "\n}}}}\n"
        )
    };
}

pub static AMBIGUOUS_ENGINE: Code = Code {
    name: "ambiguous-engine",
    summary: "aks-engine and acs-engine differ over a value, and the model fits both",
    details: "One engine passes the value on, and the other replaces or deletes it. burgee shows what aks-engine does. \
              A version in the model, or `--kubernetes`, settles which engine it is.",
    example: model_with!(r#""orchestratorType": "Kubernetes""#, r#""apiServerConfig": {"--v": "3"}"#),
};

pub static CUSTOM_MANIFEST: Code = Code {
    name: "custom-manifest",
    summary: "the model brings a component's whole manifest",
    details: "burgee does not read the manifest, so the flags that it shows and checks may not be those that run.",
    example: model_with!(r#""components": [{"name": "kube-scheduler", "data": "e30="}]"#),
};

pub static DEPRECATED_PROPERTY: Code = Code {
    name: "deprecated-property",
    summary: "a property of the model is deprecated or removed",
    details: "The finding names the replacement. It is an error where aks-engine refuses the model over it.",
    example: model_with!(r#""ctrlMgrPodEvictionTimeout": "1m""#),
};

pub static ENGINE_DELETES: Code = Code {
    name: "engine-deletes",
    summary: "the engine deletes a flag or a feature gate",
    details: "The component never sees it, and the engine prints nothing. Most deletions depend on the Kubernetes \
              version. A feature gate that is not written as `Name=value` goes the same way.",
    example: model_with!(r#""kubeletConfig": {"--network-plugin": "cni"}"#),
};

pub static ENGINE_IGNORES: Code = Code {
    name: "engine-ignores",
    summary: "the engine accepts a value and never uses it",
    details: "Of the five flag maps, a master or pool profile is read only for `kubeletConfig`. \
              `cloudControllerManagerConfig` needs `useCloudControllerManager`. `maxPods`, `gcHighThreshold` and \
              `gcLowThreshold` never reach the kubelet.",
    example: model_with!(r#""gcHighThreshold": 70"#),
};

pub static ENGINE_LIST_LOST: Code = Code {
    name: "engine-list-lost",
    summary: "a written list takes the place of one that it does not repeat",
    details: "A profile's `--feature-gates` replaces the cluster's whole, with the gates that the engine added. \
              `--enable-admission-plugins` replaces the engine's list likewise.",
    example: model_with!(r#""apiServerConfig": {"--enable-admission-plugins": "AlwaysPullImages"}"#),
};

pub static ENGINE_OVERRIDES: Code = Code {
    name: "engine-overrides",
    summary: "the engine replaces a written value with its own",
    details: "The engine sets its static flags after yours, and prints nothing. It is a warning if the value still \
              takes effect on other nodes, as when only a Windows pool loses it.",
    example: model_with!(r#""apiServerConfig": {"--audit-log-path": "/var/log/audit.log"}"#),
};

pub static ENGINE_REFUSES: Code = Code {
    name: "engine-refuses",
    summary: "the engine will not take the model",
    details: "It stops before it generates anything. burgee checks what bears on the components and their nodes, and \
              not the Azure resources.",
    example: model_with!(r#""kubeletConfig": {"--max-pods": 50}"#),
};

pub static MISSING_DASHES: Code = Code {
    name: "missing-dashes",
    summary: "a flag in an API model is written without its dashes",
    details: "The engine passes each key on as it is, so the component gets an argument that is no flag.",
    example: model_with!(r#""kubeletConfig": {"max-pods": "50"}"#),
};

pub static NOT_A_CLUSTER_MODEL: Code = Code {
    name: "not-a-cluster-model",
    summary: "the file is for the engine, but describes no whole Kubernetes cluster",
    details: "It is one pool, as `aks-engine addpool` takes it, or a model without masters, or one for another \
              orchestrator.",
    example: "{\"name\": \"pool2\", \"count\": 1, \"vmSize\": \"Standard_D2_v3\"}\n",
};
