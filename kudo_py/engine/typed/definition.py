"""A typed kind's CRD, as the cluster has it."""

from dataclasses import dataclass
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import VERSION, Json
from kudo_py.engine.base.trees import dig
from kudo_py.engine.spec.declarations.custom_resource import OWN_FIELD

COLUMN_PATH = ".status.columns."


@dataclass(frozen=True)
class Definition:
    body: Json

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])

    @property
    def uid(self) -> str:
        return str(self.body["metadata"]["uid"])

    @property
    def generation(self) -> int:
        return int(self.body["metadata"]["generation"])

    @property
    def created(self) -> str:
        return str(self.body["metadata"]["creationTimestamp"])

    @property
    def kind(self) -> str:
        return str(self.body["spec"]["names"]["kind"])

    @property
    def plural(self) -> str:
        return str(self.body["spec"]["names"]["plural"])

    @property
    def operator(self) -> str:
        """The operator that the kind belongs to. It is empty for a CRD that is not ours."""
        return str(dig(self.body, ("metadata", "labels", well_known.KIND_OF)) or "")

    @property
    def deleting(self) -> bool:
        return "deletionTimestamp" in self.body["metadata"]

    @property
    def established(self) -> bool:
        return self._condition("Established").get("status") == "True"

    @property
    def name_clash(self) -> str:
        """The API server's words, if another CRD of the group has one of its names."""
        accepted = self._condition("NamesAccepted")
        return accepted["message"] if accepted.get("status") == "False" else ""

    @property
    def schema(self) -> Json:
        return dig(self._version, ("schema", "openAPIV3Schema")) or {}

    @property
    def columns(self) -> list[str]:
        """The parameters that `kubectl get` shows."""
        paths = (each["jsonPath"] for each in self._version.get("additionalPrinterColumns", ()))
        return [each.removeprefix(COLUMN_PATH) for each in paths if each.startswith(COLUMN_PATH)]

    @property
    def spec_schema(self) -> Json:
        return dig(self.schema, ("properties", "spec")) or {}

    @property
    def fields(self) -> Json:
        """The schema of each parameter."""
        fields = self.spec_schema.get("properties", {})
        return {name: field for name, field in fields.items() if name != OWN_FIELD}

    def annotation(self, key: str) -> Any:
        return dig(self.body, ("metadata", "annotations", key))

    @property
    def _version(self) -> Json:
        return next((each for each in self.body["spec"]["versions"] if each["name"] == VERSION), {})

    def _condition(self, name: str) -> Json:
        conditions = dig(self.body, ("status", "conditions")) or ()
        return next((each for each in conditions if each["type"] == name), {})
