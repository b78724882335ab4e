"""What an Instance remembers of the Helm release that it was made from."""

from contextlib import suppress
from typing import Self

from pydantic import ValidationError

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata, Model
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS
from kudo_py.engine.objects.scopes import group_kind

_SELECT_PODS = {
    *POD_TEMPLATE_PATHS,
    ("", "Service"),
    ("policy", "PodDisruptionBudget"),
    ("networking.k8s.io", "NetworkPolicy"),
    ("monitoring.coreos.com", "PodMonitor"),
}
_INSTALL_HOOKS = {"pre-install", "post-install"}
_SETTINGS = ("", "ConfigMap"), ("", "Secret")


class AdoptedRelease(Model):
    """The Helm release that an Instance was made from, as JSON in one of its annotations."""

    revision: int
    """Helm's last revision."""
    rendered_as: int
    """The revision that rendered its manifest. After a rollback it is an earlier one."""
    public_names: tuple[str, ...] = ()
    """Names of objects that are made from a part of a secret parameter, and were never secret."""
    hooks: tuple[str, ...] = ()
    """The objects that Helm's pre-install hooks left and that are taken over, as KIND/NAME."""
    instance_uid: str = ""
    """The UID of the Instance that took the release over, once that is known."""

    @classmethod
    def of(cls, instance: Metadata) -> Self | None:
        if text := instance.annotations.get(well_known.HELM_RELEASE):
            with suppress(ValidationError):
                return cls.model_validate_json(text)
        return None

    def is_copied_to(self, instance: Metadata) -> bool:
        """Return whether the Instance only has another's annotation, as when it comes from Git."""
        return self.instance_uid not in ("", instance.uid)

    def repeats(self, part: str, body: Json) -> bool:
        """Return whether the run that adopts the release applies this object of that chart part.

        Helm has run the install hooks. Settings that each upgrade writes anew are taken over at
        once, or the first update would count them as changed and restart the pods that read them.
        """
        return part not in _INSTALL_HOOKS or is_lasting_hook(body) or hook_name(body) in self.hooks

    def helm_revision(self, number: int) -> int:
        """Return `.Release.Revision` for the Instance's revision of that number."""
        return self.rendered_as if number == 1 else self.revision + number - 1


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
