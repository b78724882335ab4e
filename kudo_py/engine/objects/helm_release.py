"""Which Helm release an object is part of, and which one an Instance was made from."""

from contextlib import suppress
from typing import Self

from pydantic import ValidationError

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata, Model
from kudo_py.engine.objects.managed_fields import managers_of, path_to

_RELEASE_NAME = path_to("metadata", "annotations", well_known.HELM_NAME)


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
    def from_instance(cls, instance: Metadata) -> Self | None:
        if text := instance.annotations.get(well_known.HELM_RELEASE):
            with suppress(ValidationError):
                return cls.model_validate_json(text)
        return None

    def is_copied_to(self, instance: Metadata) -> bool:
        """Return whether the Instance only has another's annotation, as when it comes from Git."""
        return self.instance_uid not in ("", instance.uid)

    def helm_revision(self, number: int) -> int:
        """Return `.Release.Revision` for the Instance's revision of that number."""
        return self.rendered_as if number == 1 else self.revision + number - 1


def release_of(body: Json) -> tuple[str, str] | None:
    """Return the release's namespace and name, unless only our own template says so."""
    metadata = body["metadata"]
    notes = metadata.get("annotations", {})
    if not (name := notes.get(well_known.HELM_NAME)):
        return None
    owners = managers_of(metadata, _RELEASE_NAME)
    namespace = notes.get(well_known.HELM_NAMESPACE) or metadata.get("namespace")
    return (namespace, name) if namespace and owners != {well_known.FIELD_MANAGER} else None
