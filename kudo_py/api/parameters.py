"""The declarations of parameters, and the sources of their values."""

from typing import Annotated, Any

from pydantic import Field, PlainSerializer

from kudo_py.api.base import Model

# The API server stores 2.0 as 2, and a spec must equal itself when read back.
Bound = Annotated[
    float,
    Field(allow_inf_nan=False),
    PlainSerializer(lambda bound: int(bound) if bound == int(bound) else bound),
]


class Parameter(Model):
    """A setting that an Instance can give a value."""

    name: str = ""
    """The key in an Instance's `spec.parameters`, and in a template's `params`."""
    display_name: str = ""
    """A human-readable name."""
    description: str = ""
    """What the parameter is for."""
    value_type: str = Field("", alias="value-type")
    """The type: `string` (the default), `integer`, `number`, `boolean`, `array` or `map`."""
    default: Any = None
    """The value to use when none is given, as YAML or as a string of YAML."""
    required: bool = False
    """Whether a value must be given when there is no default."""
    immutable: bool = False
    """Whether the value is fixed once the Instance is installed."""
    enum: tuple[Any, ...] = ()
    """The allowed values."""
    minimum: Bound | None = None
    """The lowest value allowed for an integer or a number."""
    maximum: Bound | None = None
    """The highest value allowed for an integer or a number."""
    pattern: str = ""
    """A regular expression (RE2) that a string must match. Anchor it with `^` and `$`."""
    json_schema: Any = Field(None, alias="schema")
    """A JSON Schema that the value must match."""
    merge: bool = False
    """Whether a given map is merged with the default, instead of replacing it. A null removes a
    key."""
    trigger: str = ""
    """The plan to run when the value changes. The default is `update`, or else `deploy`."""
    secret: bool = False
    """Whether the value is kept out of status, events, logs and error messages."""
    generate: bool = False
    """Whether a random secret value is generated, once, when the Instance gives none. It is kept in
    a Secret that outlives the Instance."""
    chart_value: str = ""
    """The Helm chart value that the parameter sets, as a path such as `image.tag`. A map is then
    merged with its default, and a parameter with no type takes any YAML."""

    @property
    def is_secret(self) -> bool:
        return self.secret or self.generate

    @property
    def is_merged(self) -> bool:
        """Whether a given map may be only a part of the value, the rest being the default."""
        return self.merge or (bool(self.chart_value) and self.value_type in ("", "map"))


class Validation(Model):
    """A rule across parameters. A spec that breaks it is refused."""

    ok: Any = None
    """A Jinja expression on `params` and `previous` that is true when the values go together."""
    message: str = ""
    """What to tell the user when it is false. It may contain Jinja, which sees no secret value."""


class SecretKeyRef(Model):
    """One key of a Secret in the Instance's namespace."""

    name: str
    """The Secret's name."""
    key: str
    """The key in the Secret's `data`."""


class OutputRef(Model):
    """One output of another Instance in the namespace."""

    instance: str
    """The other Instance's name."""
    name: str
    """The output's name."""


class ParameterSource(Model):
    """The source of a parameter's value. Set either `secretKeyRef` or `outputRef`."""

    name: str
    """The parameter's name."""
    secret_key_ref: SecretKeyRef | None = None
    output_ref: OutputRef | None = None
