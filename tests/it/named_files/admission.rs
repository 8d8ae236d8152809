use super::{Case, assert_rows};

const FLAG: &str = "admission-control-config-file";
const SECURITY: &str = "apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration";
const EVENTS: &str = "apiVersion: eventratelimit.admission.k8s.io/v1alpha1, kind: Configuration";
const QUOTA: &str = "apiVersion: apiserver.config.k8s.io/v1, kind: ResourceQuotaConfiguration";
const WEBHOOK: &str = "apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration";

/// The first entry is on line 4.
fn plugins(entries: &str) -> Case {
    Case::new(
        FLAG,
        &format!("apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n{entries}"),
    )
}

fn entry(name: &str, config: &str) -> String {
    format!("- {{name: {name}, configuration: {{{config}}}}}\n")
}

/// On line 10 of the cluster file.
fn enabling(case: Case, name: &str) -> Case {
    case.flag("enable-admission-plugins", &format!("{{$add: [{name}]}}"))
}

fn enabled(name: &str, config: &str) -> Case {
    enabling(plugins(&entry(name, config)), name)
}

#[test]
fn entries() {
    let security = entry("PodSecurity", SECURITY);
    let by_path = |content: &str| plugins("- {name: PodSecurity, path: own}").file("own", content);
    assert_rows([
        (plugins(&security), ""),
        (plugins(&entry("PodSecurty", SECURITY)), "error ignored-setting main:4"),
        (plugins(&entry("EventRateLimit", EVENTS)), "error ignored-setting main:4"),
        (plugins(&entry("NodeRestriction", "a: b")), "error ignored-setting main:4"),
        (plugins(&entry("NodeRestriction", "")), "warning ignored-setting main:4"),
        (plugins("- name: NodeRestriction"), ""),
        (plugins("- name: AlwaysPullImages"), "warning ignored-setting main:4"),
        (plugins(&security).flag("disable-admission-plugins", "PodSecurity"), "warning ignored-setting main:4"),
        (plugins(&security.repeat(2)), "warning duplicate-entry main:5"),
        (plugins(&format!("{security}- {{name: PodSecurity, path: a}}")), "error ignored-setting main:5"),
        (plugins(&security.replace("name:", "path: a, name:")), "error ignored-setting main:4"),
        (enabling(plugins(&security), "EventRateLimit"), "error missing-setting cluster.yaml:10"),
        (enabling(plugins("- name: EventRateLimit"), "EventRateLimit"), "error missing-setting main:4"),
        (by_path(&SECURITY.replace(", ", "\n")), ""),
        (by_path(&QUOTA.replace(", ", "\n")), "error wrong-kind own:2"),
        (by_path("# Later.\n"), "error wrong-kind own:1"),
        (by_path(""), "warning ignored-setting main:4"),
    ]);
}

#[test]
fn pod_security() {
    let with = |fields: &str| plugins(&entry("PodSecurity", &format!("{SECURITY}, {fields}")));
    assert_rows([
        (with("defaults: {enforce: baseline, warn-version: v1.30}, exemptions: {namespaces: [kube-system]}"), ""),
        (with("defaults: {enforce: baseline}"), "warning missing-setting main:4"),
        (with("defaults: {audit: Restricted}"), "error invalid-choice main:4"),
        (with("defaults: {warn-version: v1.30.1}"), "error invalid-format main:4"),
        (with("exemptions: {namespaces: ['kube-*']}"), "error invalid-format main:4"),
        (with("exemptions: {usernames: [a, a]}"), "error duplicate-entry main:4"),
        (with("exemptions: {runtimeClassNames: []}"), "error unknown-field main:4"),
    ]);
}

#[test]
fn limits() {
    let events = |limit: &str| enabled("EventRateLimit", &format!("{EVENTS}, limits: [{limit}]"));
    let quota = |item: &str| plugins(&entry("ResourceQuota", &format!("{QUOTA}, limitedResources: [{item}]")));
    let tolerating = |toleration: &str| {
        let header = "apiVersion: podtolerationrestriction.admission.k8s.io/v1alpha1, kind: Configuration";
        enabled("PodTolerationRestriction", &format!("{header}, default: [{{{toleration}}}]"))
    };
    let early = "apiVersion: resourcequota.admission.k8s.io/v1beta1, kind: Configuration";
    assert_rows([
        (events("{type: User, qps: 1, burst: 1, cacheSize: 9}"), ""),
        (events(""), "error missing-setting main:4"),
        (events("{type: user, qps: 1, burst: 1}"), "error invalid-choice main:4"),
        (events("{type: User, qps: 1}"), "error missing-setting main:4"),
        (events("{type: User, qps: 0, burst: 1}"), "error out-of-range main:4"),
        (events("{type: User, qps: 1, burst: 1, cacheSize: -1}"), "error out-of-range main:4"),
        (events("{type: Server, qps: 1, burst: 1, cacheSize: 9}"), "warning ignored-setting main:4"),
        (enabled("EventRateLimit", early), "error wrong-kind main:4"),
        (plugins(&entry("ResourceQuota", early)), ""),
        (quota("{resource: pods}"), ""),
        (quota("{apiGroup: apps}"), "error missing-setting main:4"),
        (quota("{resource: pod}"), "warning never-matches main:4"),
        (tolerating("key: a, value: b, effect: NoExecute, tolerationSeconds: 5"), ""),
        (tolerating("value: b"), "error invalid-value main:4"),
        (tolerating("operator: Exists, value: b"), "error invalid-value main:4"),
        (tolerating("key: a, tolerationSeconds: 5"), "error invalid-value main:4"),
        (tolerating("key: a, effect: Never"), "error invalid-choice main:4"),
    ]);
}

#[test]
fn webhooks() {
    let with = |more: &str| plugins(&entry("ValidatingAdmissionWebhook", &format!("{WEBHOOK}, {more}")));
    let users = |users: &str| with("kubeConfigFile: /etc/named/own").file("own", &format!("users: [{users}]"));
    assert_rows([
        (users("{name: '*', user: {}}"), ""),
        (users("{name: a}, {name: a}"), "error duplicate-entry own:1"),
        (with("kubeConfigFile: own"), "error invalid-format main:4"),
        (with("kubeConfigFile: ''"), "error missing-setting main:4"),
        (with("kubeConfigFile: ''").version("1.36.3"), ""),
        (with("staticManifestsDir: /etc/named").version("1.36.3"), "error needs-gate main:4"),
    ]);
}

#[test]
fn the_plugins_without_an_api_version() {
    let image = |more: &str| enabled("ImagePolicyWebhook", &format!("imagePolicy: {{{more}}}"));
    let outside = "kubeconfigfile: /etc/kubernetes/pki/../admin.conf";
    let selecting = |selector: &str| Case::new(FLAG, &format!("podNodeSelectorPluginConfig:\n  a: {selector}\n"));
    assert_rows([
        (image("kubeConfigFile: /etc/named/own, allowTTL: -1"), "note file-not-seen main:4"),
        (
            image("kubeConfigFile: /etc/named/own, denyTTL: 1801"),
            "error out-of-range main:4, note file-not-seen main:4",
        ),
        (image(outside), "error file-not-mounted main:4"),
        (image("allowTTL: 50"), "error missing-setting main:4"),
        (enabling(selecting("b=c, d=e"), "PodNodeSelector"), ""),
        (enabling(selecting("b"), "PodNodeSelector"), "error invalid-format main:2"),
        (selecting("b=c"), "error ignored-setting main:1"),
    ]);
}
