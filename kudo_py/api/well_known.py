"""The names of the labels, annotations and finalizers that kudo-py reads and writes."""

HERITAGE = "heritage"
HERITAGE_VALUE = "kudo"
OPERATOR = "kudo.dev/operator"
INSTANCE = "kudo.dev/instance"
MANAGED_SELECTOR = f"{HERITAGE}={HERITAGE_VALUE},{INSTANCE}"

PLAN = "kudo.dev/plan"
PHASE = "kudo.dev/phase"
STEP = "kudo.dev/step"
RUN = "kudo.dev/last-plan-execution-uid"
INSTANCE_NAMESPACE = "kudo.dev/instance-namespace"
OPERATOR_VERSION = "kudo.dev/operator-version"
DEPENDENCIES_HASH = "kudo.dev/dependencies-hash"
SKIP_HASH = "kudo.dev/skip-hash-calculation"
LAST_APPLIED = "kudo.dev/last-applied-configuration"
KUBECTL_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
PIPE_POD = "kudo.dev/pipepod"
AWAITS_READING = "kudo.dev/awaits-reading"
ADOPT = "kudo.dev/adopt"
KEEP = "kudo.dev/keep"
REPLACE = "kudo.dev/replace"
# Digests of the paths where we applied another manager's value, in a list that is replaced whole.
FILLED = "kudo.dev/filled-fields"

# On an Instance, for runs that have no PlanRun. Each names its run, so none outlives it.
CANCEL = "kudo.dev/cancel"
APPROVE = "kudo.dev/approve"
# What an Instance or a PlanRun must still know when a backup has dropped its status.
CHECKPOINT = "kudo.dev/checkpoint"
VELERO_RESTORE = "velero.io/restore-name"
# On an Instance, by a user: the lost claims and Secrets to continue without.
ACCEPT_LOSS = "kudo.dev/accept-loss"
# On a claim that has had a volume. It tells a restored claim from a StatefulSet's new one.
BOUND = "kudo.dev/bound"
# On the Secret of retained values: the UID of the Instance that made it.
CREATED_BY = "kudo.dev/created-by"

# On an Instance that `kudo adopt helm` made, and on its workloads while their pods are Helm's.
HELM_RELEASE = "kudo.dev/helm-release"
ADOPTED_PODS = "kudo.dev/adopted-pods"
# Set by Helm, on each object of a release.
HELM_NAME = "meta.helm.sh/release-name"
HELM_NAMESPACE = "meta.helm.sh/release-namespace"

SCHEDULE = "kudo.dev/schedule"
TRIGGER = "kudo.dev/trigger"
RECOVERY_TRIGGER = "recovery"  # The value of that label for a package's `recovery`.
# A label of a PlanRun: the Instance whose RunPlan task waits for it.
AWAITED_BY = "kudo.dev/awaited-by"
SECRETS_OF = "kudo.dev/secrets-of"
SNAPSHOT = "kudo.dev/snapshot"

# On the Secret of a Certificate task: what the task asks for.
DNS_NAMES = "kudo.dev/dns-names"
CERTIFICATE_DURATION = "kudo.dev/duration"
RENEW_BEFORE = "kudo.dev/renew-before"
ON_RENEW = "kudo.dev/on-renew"

# On an Instance: the unfinished specs that steps may ignore.
IGNORE_UNFINISHED = "kudo.dev/ignore-unfinished"

# Labels of an Instance: the shard that a user wants for it, and the one that has it.
SHARD_KEY = "sharding.kudo.dev/key"
SHARD_HOLDER = "sharding.kudo.dev/holder"

# On the CRD of a typed kind, and on an Instance that a typed object owns.
KIND_OF = "kudo.dev/kind-of"
IN_USE = "kudo.dev/in-use"
SHARED_NAMESPACES = "kudo.dev/shared-namespaces"
REQUEST_PASSED_ON = "kudo.dev/request-passed-on"
EDITOR = "kudo.dev/editor"
OWNER_KIND = "kudo.dev/owner-kind"
# On a typed object: the defaults that the API server stored in it, which count as unset.
IGNORED_DEFAULTS = "kudo.dev/ignored-defaults"

# Defined by KubePlus, on any CRD. The first three name a key of a ConfigMap.
USAGE = "platform-as-code/usage"
CONSTANTS = "platform-as-code/constants"
OPENAPI_SPEC = "platform-as-code/openapispec"
COMPOSITION = "platform-as-code/composition"
# A label, on a ConfigMap that discovery may show to everyone.
DOCUMENTATION = "platform-as-code/documentation"

FIELD_MANAGER = "kudo-controller"
FINALIZER = "kudo.dev.instance.cleanup"
TYPED_FINALIZER = "operators.kudo.dev/instance"
