"""Builds the variables that templates are given: of the Instance, the spec and the run."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Failure, Run
from kudo_py.engine.runs.starting import run_id
from kudo_py.engine.runs.unfinished import (
    UnfinishedSpec,
    unfinished_specs,
)
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.inputs import resolve_inputs
from kudo_py.engine.spec.parsed_version import DEPLOY, ParsedVersion
from kudo_py.render import Context, TemplateSet
from kudo_py.tasks.rendering import kudo_compat
from kudo_py.tasks.rendering.previous import (
    SpecChange,
    previous_values,
)


@dataclass(frozen=True)
class RunInfo:
    """What templates know of the run that renders them."""

    number: int
    uid: str
    inputs: Json
    previous: Revision | None
    started_at: str = ""
    unfinished: tuple[UnfinishedSpec, ...] = ()
    """The other specs that its steps are checked against as `previous`, newest first."""
    failure: Failure | None = None

    @classmethod
    def from_run(cls, run: Run, previous: Revision | None) -> Self:
        return cls(run.number, run.uid, run.inputs, previous, run.started_at, failure=run.failure)

    @classmethod
    def for_active_run(cls, run: Run, instance: Instance, target: DesiredState) -> Self:
        """Describe the run that the Instance is in."""
        unfinished = _unfinished(instance, target) if run.cause.lifecycle else ()
        return replace(cls.from_run(run, instance.status.completed), unfinished=unfinished)

    @classmethod
    def for_next_run(cls, instance: Instance, target: DesiredState, plan: str) -> Self:
        """Describe the Instance's next run, with the default of each input."""
        status = instance.status
        inputs, _ = resolve_inputs(target.parsed_version, plan, {})
        number = status.run.number + 1 if status.run else 1
        is_lifecycle = plan in target.parsed_version.lifecycle_plans
        unfinished = _unfinished(instance, target) if is_lifecycle else ()
        return cls(number, "", inputs, status.completed, unfinished=unfinished)


def _unfinished(instance: Instance, target: DesiredState) -> tuple[UnfinishedSpec, ...]:
    specs = unfinished_specs(instance, target.revision)
    return specs if specs and target.parsed_version.reads_previous else ()


class TemplateContexts:
    """Builds the variables that the templates of one run are given."""

    def __init__(
        self, instance: Instance, target: DesiredState, plan: str, run_info: RunInfo
    ) -> None:
        self.instance = instance
        self.target = target
        self.plan = plan
        self.run_info = run_info
        self.pipes = dict(target.parsed_version.pipes(plan, instance.metadata.name))
        self.change = SpecChange(run_info.previous, target.revision)

    def build(self, outputs: Json, phase: str = "", step: str = "", item: Any = None) -> Context:
        """Return the context for a step, or without one for the fields outside any step."""
        parsed_version, metadata, run_info = (
            self.target.parsed_version,
            self.instance.metadata,
            self.run_info,
        )
        return Context(
            name=metadata.name,
            namespace=metadata.namespace,
            params=self.target.revision.parameters,
            previous=previous_values(run_info.previous, self.target.revision),
            operator_name=parsed_version.spec.operator.name,
            base_name=parsed_version.spec.base_name,
            operator_version=parsed_version.spec.version,
            app_version=parsed_version.spec.app_version,
            plan=self.plan,
            phase=phase,
            step=step,
            run=run_info.number,
            run_id=run_id(run_info.started_at, run_info.number, run_info.uid),
            failure=dict(run_info.failure) if run_info.failure else None,
            first_install=self._is_first_install,
            pipes=self.pipes,
            maps=parsed_version.map_parameters,
            inputs=run_info.inputs,
            outputs=outputs,
            item=item,
            typed=self._typed,
        )

    def with_change(self, context: Context, change: SpecChange) -> Context:
        """Return the context with other specs as `previous` and `params`."""
        previous = previous_values(*change)
        params = previous_values(change.after, self.target.revision)
        return replace(
            context, params=params or {}, previous=previous, typed=self._typed_for(change)
        )

    @property
    def _is_first_install(self) -> bool:
        """Whether the run is part of an install from nothing. Without a cluster, `deploy` is."""
        status = self.instance.status
        began_empty = status.first_install
        if began_empty is None:
            began_empty = status.run is None and self.plan == DEPLOY
        return began_empty and self.run_info.previous is None

    @cached_property
    def _typed(self) -> Json:
        return self._typed_for(self.change)

    def _typed_for(self, change: SpecChange) -> Json:
        parsed_version = self.target.parsed_version
        if not parsed_version.conventions.values_are_text:
            return {}
        return kudo_compat.typed_variables(parsed_version, self.plan, change, self.run_info.inputs)


def template_set(parsed_version: ParsedVersion) -> TemplateSet:
    """Return the version's templates, with the key under which the renderer caches them."""
    # The digest is short, so the name keeps one tenant from colliding with another's.
    key = f"{parsed_version.namespace}/{parsed_version.name}/{parsed_version.content}"
    engine = parsed_version.conventions.engine
    jinja = parsed_version.spec.jinja_templates
    return TemplateSet(
        key,
        engine,
        parsed_version.templates,
        parsed_version.engine_is_guessed,
        jinja,
        parsed_version.cel_templates,
        parsed_version.spec.imports,
    )
