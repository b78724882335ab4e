"""Which of a release's objects and hooks an adoption takes over."""

from kudo_py.api.base import Json
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.helm_release import AdoptedRelease
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS

_SELECT_PODS = {
    *POD_TEMPLATE_PATHS,
    ("", "Service"),
    ("policy", "PodDisruptionBudget"),
    ("networking.k8s.io", "NetworkPolicy"),
    ("monitoring.coreos.com", "PodMonitor"),
}
_INSTALL_HOOKS = {"pre-install", "post-install"}
_SETTINGS = ("", "ConfigMap"), ("", "Secret")


def is_applied_at_adoption(release: AdoptedRelease, part: str, body: Json) -> bool:
    """Return whether the run that adopts the release applies this object of that chart part.

    Helm has run the install hooks. Settings that each upgrade writes anew are taken over at
    once, or the first update would count them as changed and restart the pods that read them.
    """
    return part not in _INSTALL_HOOKS or is_lasting_hook(body) or hook_name(body) in release.hooks


def values_secret(release: str) -> str:
    """Return the name of the Secret with those of the release's values that are secret."""
    return f"{release}-helm-values"


def selects_pods(body: Json) -> bool:
    """Return whether its selectors must keep the chart's `heritage`, as the release's pods do."""
    return group_kind(body) in _SELECT_PODS


def hook_name(body: Json) -> str:
    return f"{body['kind']}/{body['metadata']['name']}"


def holds_installed_data(body: Json) -> bool:
    """Return whether it is an install hook that leaves data which no later hook writes again."""
    return (
        group_kind(body) in (*_SETTINGS, storage.CLAIM)
        and helm_hooks.events_of(body) == {"pre-install"}
        and helm_hooks.SUCCEEDED not in helm_hooks.delete_policy(body)
    )


def is_lasting_hook(body: Json) -> bool:
    """Return whether it is a hook that leaves a ConfigMap or Secret for each upgrade to rewrite."""
    events = helm_hooks.events_of(body)
    return (
        group_kind(body) in _SETTINGS
        and any({f"{when}-install", f"{when}-upgrade"} <= events for when in ("pre", "post"))
        and helm_hooks.SUCCEEDED not in helm_hooks.delete_policy(body)
    )
