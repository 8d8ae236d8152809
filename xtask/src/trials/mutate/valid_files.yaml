# Each document is a set of flags and files with which the API server starts. `$DIR` is the files' folder.
# In `nearby`, `!` takes a flag away.
flags: [--audit-policy-file=$DIR/policy.yaml, --audit-log-path=-]
nearby: ["!--audit-log-path", --audit-log-version=audit.k8s.io/v1beta1, --audit-log-mode=batch]
files:
  policy.yaml:
    apiVersion: audit.k8s.io/v1
    kind: Policy
    omitStages: [RequestReceived]
    rules:
      - {level: None, users: ["system:apiserver"]}
      - {level: None, userGroups: ["system:authenticated"], nonResourceURLs: [/healthz*, /version]}
      - {level: None, verbs: [watch, list], resources: [{group: "", resources: [endpoints, services/status]}]}
      - level: Request
        namespaces: [payments]
        omitManagedFields: true
        resources: [{group: apps, resources: [deployments], resourceNames: [ledger]}]
      - {level: Metadata, omitStages: [ResponseStarted], resources: [{group: "", resources: [secrets]}]}
---
flags: [--audit-policy-file=$DIR/policy.yaml, --audit-webhook-config-file=$DIR/sink.conf]
nearby: ["!--audit-policy-file", --audit-webhook-mode=blocking, --audit-webhook-batch-max-size=0]
files:
  policy.yaml: {apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata, namespaces: [payments]}]}
  sink.conf:
    apiVersion: v1
    kind: Config
    clusters: [{name: sink, cluster: {server: "https://127.0.0.1:1/events", certificate-authority: $DIR/ca.crt}}]
    users: [{name: api, user: {client-certificate: $DIR/apiserver.crt, client-key: $DIR/apiserver.key}}]
    contexts: [{name: audit, context: {cluster: sink, user: api}}]
    current-context: audit
---
flags: [--authentication-token-webhook-config-file=$DIR/login.conf]
nearby: [--authentication-token-webhook-version=v1, --authentication-token-webhook-version=v2]
files:
  login.conf:
    apiVersion: v1
    kind: Config
    preferences: {}
    clusters: [{name: login, cluster: {server: "https://127.0.0.1:1", insecure-skip-tls-verify: true}}]
    users: [{name: api, user: {token: trial-token}}]
    contexts: [{name: webhook, context: {cluster: login, user: api}}]
    current-context: webhook
---
flags: [--encryption-provider-config=$DIR/keys.yaml]
nearby: [--encryption-provider-config-automatic-reload=true]
files:
  keys.yaml:
    apiVersion: apiserver.config.k8s.io/v1
    kind: EncryptionConfiguration
    resources:
      - resources: [secrets, configmaps]
        providers:
          - secretbox: {keys: [{name: key2, secret: YWJjZGVmZ2hpamtsbW5vcHFyc3R1dnd4eXoxMjM0NTY=}]}
          - aescbc: {keys: [{name: key1, secret: YWJjZGVmZ2hpamtsbW5vcA==}]}
          - identity: {}
      - resources: [events]
        providers: [{identity: {}}]
      - resources: ["*.batch"]
        providers:
          - aesgcm: {keys: [{name: key1, secret: YWJjZGVmZ2hpamtsbW5vcHFyc3R1dnd4}]}
          - identity: {}
---
flags: [--encryption-provider-config=$DIR/keys.yaml]
nearby: [--encryption-provider-config-automatic-reload=true, --feature-gates=KMSv1=true]
files:
  keys.yaml:
    apiVersion: apiserver.config.k8s.io/v1
    kind: EncryptionConfiguration
    resources:
      - resources: [widgets.example.com]
        providers:
          - kms: {apiVersion: v2, name: vault, endpoint: "unix://$DIR/kms.sock", timeout: 1s}
          - identity: {}
---
since: 30
flags: [--authentication-config=$DIR/login.yaml]
nearby:
  - --oidc-client-id=kubernetes
  - --oidc-username-claim=email
  - --anonymous-auth=true
  - --service-account-issuer=https://127.0.0.1:1
  - --feature-gates=StructuredAuthenticationConfiguration=false
files:
  login.yaml:
    apiVersion: apiserver.config.k8s.io/v1beta1
    kind: AuthenticationConfiguration
    jwt:
      - issuer: {url: "https://127.0.0.1:1", audiences: [kubernetes, cli], audienceMatchPolicy: MatchAny}
        claimValidationRules: [{claim: hd, requiredValue: example.com}]
        claimMappings: {username: {claim: email, prefix: ""}, groups: {claim: groups, prefix: "oidc:"}, uid: {claim: sub}}
      - issuer: {url: "https://127.0.0.1:2", discoveryURL: "https://127.0.0.1:3/openid", audiences: [ci]}
        claimValidationRules: [{expression: "claims.exp - claims.nbf <= 86400", message: the token lives too long}]
        claimMappings:
          username: {expression: "'ci:' + claims.sub"}
          groups: {expression: "claims.?roles.orValue('').split(',')"}
          extra: [{key: example.com/tenant, valueExpression: claims.tenant}]
        userValidationRules: [{expression: "!user.username.startsWith('system:')", message: the prefix is reserved}]
---
since: 32
flags: [--authentication-config=$DIR/login.yaml]
nearby: [--anonymous-auth=true, --anonymous-auth=false, --feature-gates=AnonymousAuthConfigurableEndpoints=false]
files:
  login.yaml:
    apiVersion: apiserver.config.k8s.io/v1beta1
    kind: AuthenticationConfiguration
    anonymous: {enabled: true, conditions: [{path: /livez}, {path: /readyz}, {path: /healthz}]}
---
since: 30
flags: [--authorization-config=$DIR/access.yaml]
nearby:
  - --authorization-mode=Node,RBAC
  - --authorization-webhook-cache-authorized-ttl=1m
  - --feature-gates=StructuredAuthorizationConfiguration=false
files:
  access.yaml:
    apiVersion: apiserver.config.k8s.io/v1beta1
    kind: AuthorizationConfiguration
    authorizers:
      - {type: Node, name: node}
      - {type: RBAC, name: rbac}
      - type: Webhook
        name: policy.example.com
        webhook:
          timeout: 3s
          authorizedTTL: 5m
          unauthorizedTTL: 30s
          subjectAccessReviewVersion: v1
          matchConditionSubjectAccessReviewVersion: v1
          failurePolicy: NoOpinion
          connectionInfo: {type: KubeConfigFile, kubeConfigFile: $DIR/webhook.conf}
          matchConditions:
            - expression: has(request.resourceAttributes)
            - expression: "request.resourceAttributes.namespace == 'payments' && !('admins' in request.groups)"
---
flags: [--admission-control-config-file=$DIR/plugins.yaml, "--enable-admission-plugins=NodeRestriction,EventRateLimit"]
nearby:
  - --enable-admission-plugins=NodeRestriction
  - --enable-admission-plugins=EventRateLimit,ImagePolicyWebhook
  - --disable-admission-plugins=PodSecurity
files:
  plugins.yaml:
    apiVersion: apiserver.config.k8s.io/v1
    kind: AdmissionConfiguration
    plugins: [{name: PodSecurity, path: $DIR/pod-security.yaml}, {name: EventRateLimit, path: $DIR/events.yaml}]
  pod-security.yaml:
    apiVersion: pod-security.admission.config.k8s.io/v1
    kind: PodSecurityConfiguration
    defaults: {enforce: baseline, enforce-version: latest, warn: restricted, warn-version: v1.29}
    exemptions: {usernames: [deployer], runtimeClasses: [gvisor], namespaces: [kube-system, monitoring]}
  events.yaml:
    apiVersion: eventratelimit.admission.k8s.io/v1alpha1
    kind: Configuration
    limits: [{type: Namespace, qps: 50, burst: 100, cacheSize: 2000}, {type: Server, qps: 500, burst: 1000}]
---
flags: [--admission-control-config-file=$DIR/plugins.yaml, "--enable-admission-plugins=NodeRestriction,ImagePolicyWebhook"]
nearby: [--enable-admission-plugins=NodeRestriction, --disable-admission-plugins=ResourceQuota]
files:
  plugins.yaml:
    apiVersion: apiserver.config.k8s.io/v1
    kind: AdmissionConfiguration
    plugins:
      - name: ResourceQuota
        configuration:
          apiVersion: apiserver.config.k8s.io/v1
          kind: ResourceQuotaConfiguration
          limitedResources: [{resource: pods, matchScopes: [{scopeName: PriorityClass, operator: In, values: [high]}]}]
      - name: ValidatingAdmissionWebhook
        configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: $DIR/webhook.conf}
      - name: ImagePolicyWebhook
        configuration:
          imagePolicy: {kubeConfigFile: $DIR/webhook.conf, allowTTL: 50, denyTTL: 50, retryBackoff: 500, defaultAllow: true}
---
flags: [--egress-selector-config-file=$DIR/egress.yaml]
nearby: [--enable-aggregator-routing=true]
files:
  egress.yaml:
    apiVersion: apiserver.k8s.io/v1beta1
    kind: EgressSelectorConfiguration
    egressSelections:
      - {name: cluster, connection: {proxyProtocol: GRPC, transport: {uds: {udsName: $DIR/konnectivity.socket}}}}
      - name: controlplane
        connection:
          proxyProtocol: HTTPConnect
          transport:
            tcp:
              url: https://127.0.0.1:8131
              tlsConfig: {caBundle: $DIR/ca.crt, clientCert: $DIR/apiserver.crt, clientKey: $DIR/apiserver.key}
      - {name: etcd, connection: {proxyProtocol: Direct}}
---
flags: [--tracing-config-file=$DIR/tracing.yaml]
nearby: [--feature-gates=APIServerTracing=false]
files:
  tracing.yaml:
    apiVersion: apiserver.config.k8s.io/v1beta1
    kind: TracingConfiguration
    endpoint: localhost:4317
    samplingRatePerMillion: 1000
---
flags: [--token-auth-file=$DIR/users.csv, --authorization-policy-file=$DIR/policy.jsonl, "--authorization-mode=Node,RBAC,ABAC"]
nearby: ["--authorization-mode=Node,RBAC", "!--authorization-policy-file"]
files:
  users.csv: |
    first-trial-token,deployer,1001,"ci,release"
    second-trial-token,viewer,1002
  policy.jsonl: |
    {"apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy", "spec": {"user": "viewer", "resource": "pods", "readonly": true}}
    {"apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy", "spec": {"group": "ci", "namespace": "*", "resource": "*"}}
