"""What every task kind must provide. Each failure says what to add, and where."""

import asyncio
import pkgutil
from dataclasses import MISSING, fields, replace
from datetime import UTC, datetime
from importlib import import_module
from types import SimpleNamespace

import pytest
from pydantic.alias_generators import to_camel

from kudo_py.api.instance import Instance
from kudo_py.api.progress import TaskProgress
from kudo_py.api.runs import Cause
from kudo_py.api.tasks import Task, TaskSpec
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Waiting
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.runs import starting
from kudo_py.engine.runs.step_progress.commands import Slot
from kudo_py.engine.spec.declarations import unread_settings
from kudo_py.engine.spec.desired_state import resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType, texts_in
from kudo_py.preview.describing import Describer
from kudo_py.preview.dry_run_cluster import DryRunCluster
from kudo_py.preview.dry_run_context import new_dry_run
from kudo_py.render import Manifest, Renderer
from kudo_py.tasks import kinds
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Action, Effect
from kudo_py.tasks.protocol import TaskKind, applies_nothing, preview_by_running
from kudo_py.tasks.registry import KINDS, MODULES, task_templates
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.template_context import template_set
from tests.support.manifests import config_map, instance, operator_version, plan
from tests.support.paths import REPOSITORY

REFERENCE = REPOSITORY / "docs/reference/tasks.md"
SPEC_FIELDS = set(map(to_camel, TaskSpec.model_fields))
CHANGES_NOTHING = {"Dummy"}
"""The kinds for which `kudo diff` rightly shows nothing."""

# The package in which each kind's `example` is run. An example may name any of this.
POD = """
    apiVersion: v1
    kind: Pod
    spec:
      initContainers: [{name: make, volumeMounts: [{name: out, mountPath: /out}]}]
      volumes: [{name: out, emptyDir: {}}]
"""
TEMPLATES = {"config": config_map(), "pod": POD}
PARAMETERS = [
    {"name": "enabled", "type": "boolean", "default": True},
    {"name": "password", "secret": True, "default": "hunter2hunter2"},
]
FROM_THE_CHART = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "chart"}}


class NeedsClusterError(Exception):
    """The task got as far as an API request. What follows is for the kind's own tests."""


class NoCluster:
    def __getattr__(self, name):
        raise NeedsClusterError(name)


class Sample:
    """A first install, whose one step has one task."""

    def __init__(self, kind, spec, renderer):
        task = {"name": "sample", "kind": kind.name, "spec": spec}
        plans = {"deploy": plan("sample")}
        body = operator_version(TEMPLATES, plans, PARAMETERS, [task], chart="(not rendered)")
        self.version = ParsedVersion(body, KINDS)
        self.task = self.version.tasks["sample"]
        subject = Instance.model_validate(instance())
        self.target = resolve(subject, self.version)
        cluster = DryRunCluster(NoCluster(), NoCluster(), subject)
        self.dry_run = new_dry_run(cluster, renderer, subject, read_snapshot=None)
        self.describer = Describer(self.dry_run)
        request, now = starting.RunRequest("deploy", Cause.INSTALL), datetime.now(UTC)
        self.dry_run.state.update_from_instance(starting.start, self.target, request, now)

        async def render_chart(request):  # The real one would download helm.
            return [Manifest("chart/templates/map.yaml", FROM_THE_CHART)]

        rendering = PlanRendering(
            renderer, subject, self.target, "deploy", render_chart=render_chart
        )
        self.step = rendering.at(Position(0, 0))

    def context(self):
        run = self.dry_run.state.active_run
        return TaskContext(
            **vars(self.dry_run.for_run(self.target, run)),
            slot=Slot(run.uid, Position(0, 0), None, 0),
            is_too_late=lambda: False,
            progress=TaskProgress(),
            step=self.step,
            render_nearby=lambda: applies_nothing(self.task, self.step),
            on_progress=lambda _: None,
        )


@pytest.fixture(scope="module")
def runner():
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture(scope="module")
def renderer(runner):
    renderer = runner.run(Renderer().__aenter__())
    yield renderer
    runner.run(renderer.__aexit__())


def check_registered(name, module):
    kind = getattr(module, "KIND", None)
    assert isinstance(kind, TaskKind), (
        f"kudo_py/tasks/kinds/{name} must define `KIND = TaskKind(...)`, as dummy.py does. "
        "Code that is not a kind belongs in a kind's folder, or in kudo_py/tasks."
    )
    assert name in MODULES, f'Add "{name}" to MODULES in kudo_py/tasks/registry.py.'
    assert KINDS[kind.name] is kind, f"Two kinds are named {kind.name}. Rename one."


def check_declared(kind):
    for part in fields(TaskKind):
        if part.default is MISSING:
            assert getattr(kind, part.name) is not None, (
                f"{kind.name} has no `{part.name}`. See kudo_py/tasks/protocol.py."
            )
    for field in kind.fields:
        assert field.partition(".")[0] in SPEC_FIELDS, (
            f"{kind.name} reads `{field}`, which TaskSpec lacks. Spell it as in YAML, or add it in "
            "kudo_py/api/operator_version.py and run `make generate`."
        )


def check_documented(kind):
    assert f"## {kind.name}" in REFERENCE.read_text().splitlines(), (
        f'Add a section "## {kind.name}" to docs/reference/tasks.md.'
    )
    assert f"`{kind.name}`" in Task.model_json_schema()["properties"]["kind"]["description"], (
        f"Add `{kind.name}` to the docstring of Task.kind in kudo_py/api/operator_version.py, "
        "and run `make generate`."
    )


def check_every_field_is_read(all_kinds):
    for field in sorted(SPEC_FIELDS):
        assert any(kind.reads(field) for kind in all_kinds), (
            f"No kind reads `{field}`. Name it in a kind's `fields`, or remove it from TaskSpec."
        )


async def check_example(kind, renderer):
    sample = Sample(kind, kind.example, renderer)
    task, version, step = sample.task, sample.version, sample.step
    problems = [
        *(f"`{field}` is no field." for field in kind.example.keys() - SPEC_FIELDS),
        *(message for _, message in unread_settings.problems(version)),
        *kind.check(task, version),
        *await renderer.check(template_set(version)),
        await kind.check_rendered(task, step),
        kind.check_parameters(task, sample.target.revision.parameters),
    ]
    assert not any(problems), f"The `example` of {kind.name} is not valid: {problems}"
    jinja = dict(kind.texts(task, FieldType.JINJA))
    for path, text in texts_in(kind.example):
        assert "{{" not in text or path in jinja, (
            f"{kind.name} has Jinja in `{path[0]}`. Declare that field as FieldType.JINJA."
        )
        assert text not in version.spec.templates or text in task_templates(task), (
            f"{kind.name} names a template in `{path[0]}`. Declare it as MANIFESTS or DOCUMENT."
        )
    assert "{{" not in str(await kind.preview_fields(task, step))

    created = [ref_of(each.body) for each in await kind.applies(task, step)]
    created += await kind.also_creates(task, step)
    assert all(ref.name for ref in created), f"{kind.name} creates an object with no name."
    names = {name for _, name in version.pipes("deploy", step.standard_metadata.instance)}
    assert names <= {ref.name for ref in created}, (
        f"Pruning would delete the `pipes` of {kind.name}. Return them from `also_creates`."
    )


async def check_preview(kind, renderer):
    sample = Sample(kind, kind.example, renderer)
    try:
        effects = await kind.preview(sample.task, sample.context(), sample.describer)
    except NeedsClusterError:
        return
    assert effects or kind.name in CHANGES_NOTHING, (
        f"`kudo diff` shows nothing for {kind.name}. Have its `preview` return an Effect."
    )
    assert all(each.action is not Action.FAIL for each in effects), effects


async def check_run(kind, renderer):
    sample = Sample(kind, kind.example, renderer)
    try:
        outcome = await kind.run(sample.task, replace(sample.context(), cluster=NoCluster()))
    except NeedsClusterError:
        return
    assert isinstance(outcome, Outcome), f"The `run` of {kind.name} must return an Outcome."
    assert not isinstance(outcome, Failed), outcome


EXERCISES = check_example, check_preview, check_run


@pytest.mark.parametrize("name", [each.name for each in pkgutil.iter_modules(kinds.__path__)])
def test_every_module_is_a_registered_kind(name):
    check_registered(name, import_module(f"{kinds.__name__}.{name}"))


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("check", [check_declared, check_documented])
def test_a_kind_is_declared_and_documented(check, name):
    check(KINDS[name])


def test_every_field_of_a_task_spec_is_read_by_some_kind():
    check_every_field_is_read(KINDS.values())


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("check", EXERCISES)
def test_a_kind_handles_its_example(runner, renderer, check, name):
    runner.run(check(KINDS[name], renderer))


# A new kind, to show that little is needed, and that the checks above notice what is missing.


async def announce(task, ctx):
    ctx.events.inform("Announced", (await ctx.step.render_spec(task))["stdin"])
    return Done()


async def preview_announcement(task, ctx, previewer):
    return [Effect(Action.NOTE, (await previewer.masked_fields(task, ctx.step))["stdin"])]


async def return_nothing(*_):
    return None


PARTS = {
    "name": "Announce",
    "fields": {"stdin": FieldType.JINJA},
    "example": {"stdin": "Hello from {{ name }}"},
    "check": lambda task, parsed_version: () if task.spec.stdin else ["has no `stdin`."],
    "applies": applies_nothing,
    "has_effects": False,
    "run": announce,
    "preview": preview_announcement,
}


@pytest.fixture
def new_kind(monkeypatch):
    def register(**changes):
        monkeypatch.setitem(KINDS, "Announce", TaskKind(**PARTS | changes))
        return KINDS["Announce"]

    return register


def test_a_new_kinds_fields_are_rendered_and_their_secrets_masked(runner, renderer, new_kind):
    kind = new_kind()

    async def shown(text):
        sample = Sample(kind, {"stdin": text}, renderer)
        await sample.describer.record_secret_fields(sample.target, "deploy")
        [effect] = await kind.preview(sample.task, sample.context(), sample.describer)
        return effect.subject

    for check in EXERCISES:
        runner.run(check(kind, renderer))
    assert runner.run(shown("Hello from {{ name }}")) == "Hello from db"
    assert runner.run(shown("{{ params.password | b64encode }}")) == "(hidden)"


@pytest.mark.parametrize("has_effects", [True, False])
def test_effects_are_recorded_before_a_kind_runs(runner, renderer, new_kind, has_effects):
    calls = []

    async def begin_changes(run, target, is_preflight):
        calls.append("begin_changes")

    async def run(task, ctx):
        calls.append("run")

    kind = new_kind(has_effects=has_effects, run=run)
    sample = Sample(kind, kind.example, renderer)
    ctx = replace(sample.context(), store=SimpleNamespace(begin_changes=begin_changes))
    runner.run(kind.advance(sample.task, ctx))

    assert calls == (["begin_changes", "run"] if has_effects else ["run"])


def test_a_preview_shows_what_a_run_waits_for(runner, renderer, new_kind):
    async def run(task, ctx):
        return Waiting("ConfigMap settings: it does not exist yet")

    kind = new_kind(run=run, preview=preview_by_running)
    sample = Sample(kind, kind.example, renderer)

    assert runner.run(kind.preview(sample.task, sample.context(), sample.describer)) == [
        Effect(Action.WAIT, "ConfigMap settings: it does not exist yet")
    ]


@pytest.mark.parametrize("part", PARTS)
def test_a_kind_cannot_be_defined_without_a_part(part):
    with pytest.raises(TypeError, match=part):
        TaskKind(**{name: value for name, value in PARTS.items() if name != part})


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"preview": None}, "has no `preview`"),
        ({"preview": preview_by_running}, "`kudo diff` shows nothing"),
        ({"run": return_nothing}, "must return an Outcome"),
        ({"fields": {"message": FieldType.JINJA}}, "which TaskSpec lacks"),
        ({"fields": {}}, "does not read `stdin`"),
        ({"fields": {"stdin": FieldType.PLAIN}}, "Declare that field as FieldType.JINJA"),
        ({"example": {}}, "has no `stdin`"),
        ({"example": {"stdin": "config.yaml"}}, "Declare it as MANIFESTS or DOCUMENT"),
        ({"pipes": lambda task, prefix: [("key", "name")]}, "Return them from `also_creates`"),
    ],
)
def test_an_incomplete_kind_is_noticed(runner, renderer, new_kind, changes, advice):
    kind = new_kind(**changes)

    async def check_all():
        check_declared(kind)
        for check in EXERCISES:
            await check(kind, renderer)

    with pytest.raises(AssertionError, match=advice):
        runner.run(check_all())


def test_a_kind_that_is_not_registered_or_documented_is_noticed():
    kind = TaskKind(**PARTS)
    with pytest.raises(AssertionError, match="must define `KIND"):
        check_registered("announce", SimpleNamespace())
    with pytest.raises(AssertionError, match='Add "announce" to MODULES'):
        check_registered("announce", SimpleNamespace(KIND=kind))
    with pytest.raises(AssertionError, match="Add a section"):
        check_documented(kind)
    with pytest.raises(AssertionError, match="No kind reads `absent`"):
        check_every_field_is_read([each for each in KINDS.values() if each.name != "Wait"])
