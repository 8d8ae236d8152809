//! The model's property names, which the engines match without regard to case.

use super::codes::ENGINE_REFUSES;
use super::engine::Engine;
use super::properties::REMOVED;
use crate::check::fields::DUPLICATE_KEY;
use crate::finding::{Finding, Severity, did_you_mean};
use crate::model::Target;
use crate::source::{Entry, Tree};

/// The flag maps of a `kubernetesConfig`.
pub const MAPS: [(Target, &str); 5] = [
    (Target::KUBELET, "kubeletConfig"),
    (Target::API_SERVER, "apiServerConfig"),
    (Target::CONTROLLER_MANAGER, "controllerManagerConfig"),
    (Target::CloudControllerManager, "cloudControllerManagerConfig"),
    (Target::SCHEDULER, "schedulerConfig"),
];

pub fn map_of(target: Target) -> &'static str {
    MAPS.iter().find(|(other, _)| *other == target).map_or("", |(_, map)| map)
}

/// The properties of one kind of object, in the last release of each engine.
struct Object {
    name: &'static str,
    both: &'static str,
    aks: &'static str,
    acs: &'static str,
}

const ROOT: Object =
    Object { name: "the model", both: "apiVersion id location name plan tags type properties", aks: "", acs: "" };

const OBJECTS: [Object; 5] = [
    Object {
        name: "properties",
        both: "provisioningState orchestratorProfile masterProfile agentPoolProfiles linuxProfile extensionProfiles \
               windowsProfile servicePrincipalProfile certificateProfile aadProfile featureFlags",
        aks: "customCloudProfile telemetryProfile",
        acs: "azProfile",
    },
    Object {
        name: "orchestratorProfile",
        both: "orchestratorType orchestratorRelease orchestratorVersion kubernetesConfig",
        aks: "",
        acs: "openshiftConfig dcosConfig",
    },
    Object {
        name: "kubernetesConfig",
        both: "kubernetesImageBase clusterSubnet dnsServiceIP serviceCidr networkPolicy networkPlugin containerRuntime \
               maxPods dockerBridgeSubnet useManagedIdentity userAssignedID userAssignedClientID customHyperkubeImage \
               dockerEngineVersion customCcmImage useCloudControllerManager customWindowsPackageURL \
               windowsNodeBinariesURL useInstanceMetadata enableRbac enableSecureKubelet enableAggregatedAPIs \
               privateCluster gcHighThreshold gcLowThreshold etcdVersion etcdDiskSizeGB etcdEncryptionKey \
               enableDataEncryptionAtRest enableEncryptionWithExternalKms enablePodSecurityPolicy addons kubeletConfig \
               controllerManagerConfig cloudControllerManagerConfig apiServerConfig schedulerConfig \
               podSecurityPolicyConfig cloudProviderBackoff cloudProviderBackoffRetries cloudProviderBackoffJitter \
               cloudProviderBackoffDuration cloudProviderBackoffExponent cloudProviderRateLimit \
               cloudProviderRateLimitQPS cloudProviderRateLimitBucket loadBalancerSku excludeMasterFromStandardLB \
               azureCNIVersion azureCNIURLLinux azureCNIURLWindows",
        aks: "kubernetesImageBaseType mcrKubernetesImageBase networkMode customKubeAPIServerImage \
              customKubeControllerManagerImage customKubeProxyImage customKubeSchedulerImage customKubeBinaryURL \
              mobyVersion linuxMobyURL linuxRuncURL containerdVersion linuxContainerdURL windowsContainerdURL \
              windowsSdnPluginURL etcdStorageLimitGB components containerRuntimeConfig kubeReservedCgroup \
              cloudProviderBackoffMode cloudProviderRateLimitQPSWrite cloudProviderRateLimitBucketWrite \
              cloudProviderDisableOutboundSNAT loadBalancerOutboundIPs keyVaultSku maximumLoadBalancerRuleCount \
              kubeProxyMode privateAzureRegistryServer outboundRuleIdleTimeoutInMinutes microsoftAptRepositoryURL \
              enableMultipleStandardLoadBalancers tags",
        acs: "",
    },
    Object {
        name: "masterProfile",
        both: "count dnsPrefix subjectAltNames vmSize osDiskSizeGB vnetSubnetID vnetCidr agentVnetSubnetID \
               firstConsecutiveStaticIP ipAddressCount storageProfile HTTPSourceAddressPrefix oauthEnabled \
               preProvisionExtension extensions distro kubernetesConfig imageReference customFiles availabilityProfile \
               agentSubnet availabilityZones singlePlacementGroup fqdn",
        aks: "platformFaultDomainCount platformUpdateDomainCount auditDEnabled customVMTags sysctldConfig \
              ultraSSDEnabled encryptionAtHost cosmosEtcd proximityPlacementGroupID osDiskCachingType",
        acs: "",
    },
    Object {
        name: "agentPoolProfiles",
        both: "name count vmSize osDiskSizeGB dnsPrefix osType ports availabilityProfile scaleSetPriority \
               scaleSetEvictionPolicy storageProfile diskSizesGB vnetSubnetID ipAddressCount distro kubernetesConfig \
               imageReference role acceleratedNetworkingEnabled acceleratedNetworkingEnabledWindows fqdn \
               customNodeLabels preProvisionExtension extensions singlePlacementGroup availabilityZones",
        aks: "spotMaxPrice vmssOverProvisioningEnabled auditDEnabled customVMTags diskEncryptionSetID ultraSSDEnabled \
              encryptionAtHost platformFaultDomainCount platformUpdateDomainCount enableVMSSNodePublicIP \
              loadBalancerBackendAddressPoolIDs sysctldConfig proximityPlacementGroupID osDiskCachingType \
              dataDiskCachingType vmssName",
        acs: "",
    },
];

impl Object {
    /// Each name, with the engine that alone has it.
    fn names(&self) -> impl Iterator<Item = (&'static str, Option<Engine>)> {
        let of = |names: &'static str, engine| names.split_whitespace().map(move |name| (name, engine));
        let removed: &[_] = if self.name == "kubernetesConfig" { &REMOVED } else { &[] };
        let removed = removed.iter().map(|old| (old.name, Some(Engine::Acs)));
        of(self.both, None).chain(of(self.aks, Some(Engine::Aks))).chain(of(self.acs, Some(Engine::Acs))).chain(removed)
    }

    fn find(&self, key: &str) -> Option<(&'static str, Option<Engine>)> {
        self.names().find(|(name, _)| name.eq_ignore_ascii_case(key))
    }
}

/// The property of this name, in any case. A null counts as absent.
pub fn property<'a>(object: &'a Tree, name: &str) -> Option<&'a Entry> {
    object.entries().iter().rfind(|entry| entry.key.eq_ignore_ascii_case(name) && !entry.value.is_null())
}

/// A property's text, unless it is empty.
pub fn text<'a>(object: &'a Tree, name: &str) -> Option<&'a str> {
    property(object, name)?.value.text().filter(|text| !text.is_empty())
}

/// What the names in a model show.
#[derive(Default)]
pub struct Names {
    /// The engines that alone have one of them.
    pub engines: Vec<Engine>,
    pub findings: Vec<Finding>,
    /// False for acs-engine's dated API versions, whose properties are not listed here.
    are_listed: bool,
}

/// Spells each property as the engines do, and joins repeated ones as they do.
pub fn normalise(root: &mut Tree) -> Names {
    let are_listed = text(root, "apiVersion").is_none_or(|version| version == "vlabs");
    let mut names = Names { are_listed, ..Names::default() };
    names.visit(root, &ROOT);
    names
}

impl Names {
    fn visit(&mut self, tree: &mut Tree, object: &Object) {
        for entry in tree.entries_mut() {
            match object.find(&entry.key) {
                Some((name, engine)) => {
                    entry.key = name.to_owned();
                    self.engines.extend(engine);
                }
                None => self.findings.extend(self.are_listed.then(|| unknown(entry, object))),
            }
        }
        self.join_repeats(tree);
        for entry in tree.entries_mut() {
            if object.find(&entry.key).is_some() && !entry.value.is_null() {
                self.descend(entry);
            }
        }
    }

    fn descend(&mut self, entry: &mut Entry) {
        let object = OBJECTS.iter().find(|object| object.name == entry.key);
        let is_map = entry.key == "customNodeLabels" || MAPS.iter().any(|(_, map)| *map == entry.key);
        if object.is_none() && !is_map {
            return;
        }
        let is_list = entry.key == "agentPoolProfiles";
        let trees = match entry.value.is_list() {
            true if is_list => &mut entry.value.items_mut()[..],
            false if is_list => return self.findings.push(wrong_shape(&entry.key, &entry.value, "a list of objects")),
            _ => std::slice::from_mut(&mut entry.value),
        };
        for tree in trees {
            match object {
                _ if !tree.is_map() => self.findings.push(wrong_shape(&entry.key, tree, "an object")),
                Some(object) => self.visit(tree, object),
                None => self.join_repeats(tree),
            }
        }
    }

    /// A repeated object adds to the earlier one, and any other value replaces it.
    fn join_repeats(&mut self, tree: &mut Tree) {
        let mut joined: Vec<Entry> = Vec::new();
        let mut index_of = std::collections::HashMap::new();
        for mut entry in std::mem::take(tree.entries_mut()) {
            let index = *index_of.entry(entry.key.clone()).or_insert(joined.len());
            match joined.get_mut(index) {
                None => joined.push(entry),
                Some(earlier) if earlier.value.is_map() && entry.value.is_map() => {
                    earlier.value.entries_mut().append(entry.value.entries_mut());
                }
                Some(earlier) => {
                    let is_same = earlier.value.to_json() == entry.value.to_json();
                    let severity = if is_same { Severity::Note } else { Severity::Error };
                    let message = format!("`{}` is written twice, and the engine takes the later one", entry.key);
                    let finding = DUPLICATE_KEY.finding(severity, &earlier.origin, message);
                    self.findings.push(finding.related(&entry.origin, "this one wins").help("keep one of the two"));
                    *earlier = entry;
                }
            }
        }
        *tree.entries_mut() = joined;
    }
}

fn wrong_shape(name: &str, tree: &Tree, wanted: &str) -> Finding {
    ENGINE_REFUSES.error(&tree.origin, format!("`{name}` holds {}", tree.shape())).help(format!("write {wanted}"))
}

/// Only a warning without a likely cause, because a release between the two that are listed may have had it.
fn unknown(entry: &Entry, object: &Object) -> Finding {
    let home = OBJECTS.iter().find(|other| other.find(&entry.key).is_some());
    let help = match home {
        Some(home) => Some(format!("move it into `{}`", home.name)),
        _ if entry.key.starts_with("--") => Some("move it into a flag map, such as `kubeletConfig`".to_owned()),
        None => did_you_mean(&entry.key, object.names().map(|(name, _)| name)),
    };
    let severity = if help.is_some() { Severity::Error } else { Severity::Warning };
    let message = format!("the last release of either engine refuses the property `{}` in {}", entry.key, object.name);
    ENGINE_REFUSES
        .finding(severity, &entry.origin, message)
        .setting(&entry.key)
        .help(help.unwrap_or("take it out".into()))
}
