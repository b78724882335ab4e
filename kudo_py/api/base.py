"""The base models and types that every resource uses."""

from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

GROUP = "kudo.dev"
VERSION = "v1beta1"
API_VERSION = f"{GROUP}/{VERSION}"

Json = dict[str, Any]

T = TypeVar("T")
# Server-side apply turns a map into null when it takes the last entry out of it.
Emptiable = Annotated[
    T, BeforeValidator(lambda value: value or {}), Field(json_schema_extra={"nullable": True})
]
# Unlike a map with a schema for its values, this keeps the nulls of parameters that are unset.
Values = Annotated[
    Json,
    Field(
        json_schema_extra={
            "additionalProperties": False,
            "x-kubernetes-preserve-unknown-fields": True,
        }
    ),
]


class Model(BaseModel):
    """An immutable model with camelCase JSON names, described by its attributes' docstrings."""

    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def to_json(self) -> Json:
        """Return the model as JSON, without the fields that have their default."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class Metadata(Model):
    """The fields of Kubernetes object metadata that kudo-py reads."""

    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    finalizers: tuple[str, ...] = ()
    owner_references: tuple[Json, ...] = ()
    managed_fields: tuple[Json, ...] = Field((), exclude=True)


class Resource(Model):
    """The base of the custom resources in the group `kudo.dev`."""

    KIND: ClassVar[str]
    PLURAL: ClassVar[str]

    metadata: Metadata = Metadata()

    def manifest(self) -> Json:
        """Return the resource as JSON, with its `apiVersion` and `kind`."""
        return {"apiVersion": API_VERSION, "kind": self.KIND, **self.to_json()}


class Reference(Model):
    """A reference to another object."""

    name: str = ""
    """The object's name."""
    namespace: str = ""
    """The object's namespace. It defaults to that of the referring object."""
    kind: str = ""
    """This field is ignored."""
    api_version: str = ""
    """This field is ignored."""
    uid: str = ""
    """This field is ignored."""
    resource_version: str = ""
    """This field is ignored."""
    field_path: str = ""
    """This field is ignored."""
