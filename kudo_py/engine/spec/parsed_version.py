"""Parses an OperatorVersion once for all its Instances, or reads one back from its snapshot."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.parameters import Parameter
from kudo_py.api.plans import Plan
from kudo_py.api.revisions import Revision
from kudo_py.api.tasks import Task
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.parameters.chart_values import IMPLICIT
from kudo_py.engine.parameters.constraints import Constraints
from kudo_py.engine.parameters.text_values import text_value, unchecked_value
from kudo_py.engine.parameters.values import BadValueError, typed_value
from kudo_py.engine.secrets.redaction import without_value
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.conventions import CONVENTIONS, Conventions
from kudo_py.engine.spec.declarations.imports import Imports
from kudo_py.engine.spec.detection import detect_engine, is_unrepeatable
from kudo_py.engine.spec.task_declaration import TaskDeclaration, TaskDeclarations, declaration_of
from kudo_py.kyaml.layering import as_patch, overlaid, patched

DEPLOY, UPDATE, UPGRADE, CLEANUP = "deploy", "update", "upgrade", "cleanup"
ROLLBACK = "rollback"
SNAPSHOT_PREFIX = "kudo-snapshot-"


class ParsedVersion:
    """An OperatorVersion, with what follows from it cached."""

    def __init__(
        self, body: Json, kinds: TaskDeclarations, *, engine_is_guessed: bool = False
    ) -> None:
        """Parse an OperatorVersion. For `kinds`, pass `tasks.registry.KINDS`.

        `engine_is_guessed` means that the CLI chose its `templateEngine`, and not its author.
        """
        resource = OperatorVersion.model_validate(body)
        self.kinds = kinds
        self.namespace = resource.metadata.namespace
        self.name = resource.metadata.name
        self.spec = resource.spec
        self.status = resource.status
        self.uid = resource.metadata.uid
        self.generation = resource.metadata.generation
        self.resource_version = resource.metadata.resource_version
        self.created = resource.metadata.creation_timestamp or ""
        self.engine_is_guessed = engine_is_guessed or not self.spec.template_engine
        self.stored_spec: Json = body.get("spec", {})
        # Of the spec as stored: a field added to the models must not look like an edit.
        self.content = digest_of(self.stored_spec)
        self.plans: dict[str, Plan] = self.spec.plans or {}
        self.tasks: dict[str, Task] = {task.name: task for task in self.spec.tasks}
        self.parameters: dict[str, Parameter] = {each.name: each for each in self.spec.parameters}
        self.settable = self.parameters | IMPLICIT if self.spec.chart else self.parameters
        """The parameters, with those that a chart has without declaring them."""

    def __str__(self) -> str:
        return f'OperatorVersion "{self.name}"'

    @property
    def key(self) -> tuple[str, str]:
        return self.namespace, self.name

    @cached_property
    def conventions(self) -> Conventions:
        spec = self.spec
        engine = spec.template_engine or ("jinja" if spec.chart else detect_engine(spec.templates))
        return CONVENTIONS[engine]

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The default of each parameter whose declaration is sound."""
        read = unchecked_value if self.conventions.values_are_text else typed_value
        defaults = {}
        for name, parameter in self.parameters.items():
            with suppress(BadValueError):
                if parameter.value_type == "map" or not parameter.merge:
                    defaults[name] = read(parameter, parameter.default)
        return defaults

    @cached_property
    def map_parameters(self) -> list[str]:
        return [name for name, each in self.parameters.items() if each.value_type == "map"]

    def value(self, parameter: Parameter, given: Any) -> Any:
        """Return what templates get for a given value. Raise BadValueError if it is invalid."""
        try:
            return self._value(parameter, given)
        except BadValueError as error:
            if not parameter.is_secret:
                raise
            raise BadValueError(without_value(str(error), given, parameter.value_type)) from None

    def _value(self, parameter: Parameter, given: Any) -> Any:
        read = text_value if self.conventions.values_are_text else typed_value
        if parameter.merge and not parameter.chart_value:
            given = self._merged(parameter, given)
        value = read(parameter, given)
        if parameter.chart_value:
            value = overlaid(self.defaults.get(parameter.name), value)
        self._constraints.check(parameter, value)
        return value

    def _merged(self, parameter: Parameter, given: Any) -> Any:
        if parameter.value_type != "map":
            raise BadValueError("has `merge`, which needs the type map.")
        default, part = _as_map(parameter.default), _as_map(given)
        return default if part is None else patched(default, part)

    def as_given(self, name: str, value: Any) -> Any:
        """Return what a spec must hold for a parameter to have this value again."""
        parameter = self.settable.get(name)
        is_patch = parameter and parameter.merge and not parameter.chart_value
        return as_patch(self.defaults.get(name), value) if is_patch else value

    @cached_property
    def _constraints(self) -> Constraints:
        return Constraints(self.spec)

    @property
    def update_plan(self) -> str:
        return UPDATE if UPDATE in self.plans else DEPLOY

    @property
    def upgrade_plan(self) -> str:
        return UPGRADE if UPGRADE in self.plans else self.update_plan

    @property
    def lifecycle_plans(self) -> list[str]:
        """Every plan that a change of spec can run."""
        triggers = {parameter.trigger for parameter in self.spec.parameters}
        return [name for name in self.plans if name in {DEPLOY, UPDATE, UPGRADE, *triggers}]

    @cached_property
    def reads_previous(self) -> bool:
        """Whether any template or expression may read `previous`."""
        return any("previous" in text for text in self.templates.values())

    @cached_property
    def reads_first_install(self) -> bool:
        """Whether any template or expression may read `first_install`."""
        return any("first_install" in text for text in self.templates.values())

    @cached_property
    def unrepeatable_templates(self) -> frozenset[str]:
        """The templates that may render differently each time."""
        texts = self.spec.templates if self.conventions.has_random_functions else {}
        in_go = texts.keys() - self.spec.jinja_templates
        names = frozenset(name for name in in_go if is_unrepeatable(texts[name]))
        # A patch may reach the objects of any template.
        spreads = any(patch.template in names for patch in self.spec.patches)
        return frozenset(texts) if spreads else names

    @cached_property
    def templates(self) -> dict[str, str]:
        """The files, and the Jinja that stands in the spec's own fields."""
        return self.spec.templates | {each.name: each.source for each in self.inline_fields}

    @cached_property
    def imports(self) -> Imports:
        return Imports(self.spec.imports, self.spec.templates)

    @cached_property
    def inline_fields(self) -> list[inline.Inline]:
        """The Jinja and CEL that stand in the spec's own fields."""
        return list(inline.all_fields(self.spec, self.kinds))

    @cached_property
    def cel_templates(self) -> list[str]:
        """The names of those `templates` that are CEL."""
        return [each.name for each in self.inline_fields if each.is_cel]

    def jinja_fields(self, task: Task) -> list[inline.Inline]:
        fields = inline.task_fields(task, inline.task_path(self.spec, task), self.kinds)
        return [each for each in fields if not (each.is_cel or each.has_result)]

    def kind_of(self, task: Task) -> TaskDeclaration:
        return declaration_of(task, self.kinds)

    def pipes(self, plan: str, *prefix: str) -> Iterator[tuple[str, str]]:
        """Yield the keys and names in a plan's variable `pipes`. The prefix is the Instance."""
        for _, phase, step in steps_of(self.plans[plan]):
            for task in filter(None, map(self.tasks.get, step.tasks)):
                yield from self.kind_of(task).pipes(task, (*prefix, plan, phase.name, step.name))

    @property
    def prunes(self) -> bool:
        return self.conventions.prunes if self.spec.prune is None else self.spec.prune

    def is_serial(self, strategy: str) -> bool:
        return (strategy or self.conventions.strategy) == "serial"


def _as_map(written: Any) -> Any:
    return typed_value(Parameter(value_type="map"), written)


def parse_snapshot(
    snapshot: Json | None, revision: Revision, kinds: TaskDeclarations
) -> ParsedVersion | None:
    """Return the OperatorVersion in a snapshot, or None unless it has the revision's content."""
    data = (snapshot or {}).get("data") or {}
    metadata = {"namespace": revision.namespace, "name": revision.operator_version}
    copy = ParsedVersion({"metadata": metadata, "spec": data.get("spec", {})}, kinds)
    return copy if copy.content == revision.content else None
