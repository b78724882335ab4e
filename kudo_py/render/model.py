"""The inputs and results of rendering."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from kudo_py.render.item_maps import with_item_maps

if TYPE_CHECKING:  # Workers start faster and stay smaller without pydantic.
    from kudo_py.api.base import Json

_OUTSIDE_A_RUN = ("name", "namespace", "params", "operator", "outputs")


@dataclass(frozen=True)
class TemplateSet:
    key: str
    """Identifies the content: sets with equal keys are taken to have equal files."""
    engine: Literal["jinja", "go"]
    files: Mapping[str, str]
    guessed: bool = False
    """Whether the package does not name its engine."""
    jinja: Sequence[str] = ()
    """The files that are Jinja with typed values, though the engine is Go."""
    cel: Sequence[str] = ()
    """The fields of the spec that hold CEL. The other fields are Jinja."""
    imports: Mapping[str, str] = field(default_factory=dict)
    """The file behind each name that is in scope in all of the Jinja."""


@dataclass(frozen=True)
class Context:
    """The values that a template is rendered with."""

    name: str
    namespace: str
    params: Mapping[str, Any]
    previous: Mapping[str, Any] | None
    """The parameters that last completed."""
    operator_name: str
    operator_version: str
    app_version: str
    plan: str
    phase: str
    step: str
    run: int
    """The run's number, from 1."""
    pipes: Mapping[str, str] = field(default_factory=dict)
    """The name of the object that holds each file which the plan's Pipe tasks make."""
    maps: Sequence[str] = ()
    """The parameters of type map. Go prints a map with no value unlike a list with none."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    outputs: Mapping[str, Any] = field(default_factory=dict)
    item: Any = None
    args: Mapping[str, Any] = field(default_factory=dict)
    """The step's `with`."""
    result: Any = None
    """What a command printed. Only its `until` has this variable."""
    run_id: str = ""
    first_install: bool = False
    failure: Mapping[str, str] | None = None
    """How the run failed whose `onFailure` or `finally` this is."""
    base_name: str = ""
    """What Go templates get in place of `operator_name`, in a flavour."""
    typed: Mapping[str, Any] = field(default_factory=dict)
    """What Starlark and a flavour's Jinja get in place of fields that KUDO keeps as text."""
    observed: Mapping[str, Any] | None = None
    """What a check or a trigger gets in place of the variables of a run."""

    @property
    def variables(self) -> dict[str, Any]:
        """The values under the names that Jinja and Starlark templates use."""
        variables = self._run_variables
        if self.observed is None:
            return variables
        return {name: variables[name] for name in _OUTSIDE_A_RUN} | dict(self.observed)

    @property
    def _run_variables(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "namespace": self.namespace,
            "params": self.params,
            "previous": self.previous,
            "operator": {
                "name": self.operator_name,
                "version": self.operator_version,
                "app_version": self.app_version,
            },
            "plan": self.plan,
            "phase": self.phase,
            "step": self.step,
            "run": self.run,
            "run_id": self.run_id,
            "first_install": self.first_install,
            "failure": self.failure,
            "inputs": self.inputs,
            "outputs": with_item_maps(self.outputs),
            "pipes": self.pipes,
            "item": self.item,
            "args": with_item_maps(self.args),
            **({} if self.result is None else {"result": self.result}),
        }


@dataclass(frozen=True)
class Manifest:
    """One rendered object, and the template that it came from."""

    template: str
    body: "Json"
    """The object. Its apiVersion, kind and metadata.name are all present, and are text."""
    warning: str = ""
    """A mistake in its template that was tolerated."""
    merges: Sequence[str] = ()
    """What was done about list entries that have the same key."""
    secret_paths: Sequence[Sequence[str]] = ()
    """The fields that depend on a Secret which the chart looked up."""
    secrets: Sequence[str] = field(default=(), repr=False)
    """The values of such Secrets that it holds."""


@dataclass(frozen=True)
class Release:
    """What a Helm chart is rendered with."""

    chart: str = field(repr=False)
    """The chart as an OperatorVersion stores it."""
    name: str
    namespace: str
    values: Sequence[tuple[Sequence[str], Any]] = field(repr=False)
    """The values, each after its path. Later ones win."""
    is_upgrade: bool = False
    revision: int = 1
    integers: Sequence[Sequence[str]] = ()
    """The paths of the values whose numbers are given as `helm --set` gives them."""

    @property
    def identity(self) -> dict[str, Any]:
        """The fields that distinguish it. The render cache's key is a digest of these."""
        return {name: each for name, each in vars(self).items() if each or name != "integers"}


Answers = Sequence[tuple[Sequence[str], dict[str, Any]]]
"""Lookup results, each after its question: the four arguments of `lookup`, or `tpl`'s text."""


@dataclass(frozen=True)
class RenderedChart:
    objects: list[Manifest]
    is_nondeterministic: bool
    """Whether a later rendering may differ, even if the next does not."""
    question: tuple[str, ...] = ()
    """The lookup to answer before there are any objects. See `helm/lookups.py`."""


def is_from_crds(template: str) -> bool:
    """Return whether a chart's template is in a `crds/` folder."""
    return re.match(r"[^/]+/(charts/[^/]+/)*crds/", template) is not None
