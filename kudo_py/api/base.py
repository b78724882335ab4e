"""What every resource shares."""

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
    """Immutable, camelCase on the wire, and described by its attributes' docstrings."""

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
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class Metadata(Model):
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
    KIND: ClassVar[str]
    PLURAL: ClassVar[str]

    metadata: Metadata = Metadata()

    def manifest(self) -> Json:
        return {"apiVersion": API_VERSION, "kind": self.KIND, **self.to_json()}


class Reference(Model):
    """Points to another object."""

    name: str = ""
    """The object's name."""
    namespace: str = ""
    """The object's namespace. By default, that of the object that refers to it."""
    kind: str = ""
    """Accepted and not read."""
    api_version: str = ""
    """Accepted and not read."""
    uid: str = ""
    """Accepted and not read."""
    resource_version: str = ""
    """Accepted and not read."""
    field_path: str = ""
    """Accepted and not read."""
