"""Going through plans as the controller would, one step after another."""

from functools import partial

from kudo_py.api.operator_version import Task
from kudo_py.api.progress import TaskProgress
from kudo_py.controller.outputs import fill_in_defaults
from kudo_py.engine import children, pipes, progress, runs
from kudo_py.engine.canonical import digest_of
from kudo_py.engine.checks import plan_faults
from kudo_py.engine.commands import Slot
from kudo_py.engine.outcome import Outcome
from kudo_py.engine.progress import Position
from kudo_py.engine.runs import Order
from kudo_py.engine.stamping import ref_of
from kudo_py.engine.target import Target
from kudo_py.engine.values import parse_boolean, shown
from kudo_py.preview.describing import Describer
from kudo_py.preview.forecast import Deed, Effect, Section
from kudo_py.preview.notebook import Notebook
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks import apply, execute, helm, pipe, toggle, wait
from kudo_py.tasks.hashing import record_baselines
from kudo_py.tasks.occasion import Occasion
from kudo_py.tasks.placement import Placement, placement_of
from kudo_py.tasks.placing import place
from kudo_py.tasks.preview import applied_beside
from kudo_py.tasks.rendering import Rendering
from kudo_py.tasks.scope import Scope, Site
from kudo_py.tasks.table import KINDS, check_task


class Walk:
    """One run. Unlike a real one it goes on after a failure, so as to show them all."""

    def __init__(
        self, notebook: Notebook, describer: Describer, target: Target, order: Order
    ) -> None:
        self._notebook = notebook
        self._describer = describer
        self._target = target
        self._blueprint = target.blueprint
        notebook.status = runs.start(notebook.instance, target, order, notebook.now())
        self.run = run = notebook.status.runs[0]
        self._occasion = Occasion.under_way(run, notebook.instance, target)

    async def sections(self) -> list[Section]:
        run = self.run
        heading = Section(f'Plan "{run.plan}" would run ({run.cause}).')
        if run.status.terminal:
            heading.effects.append(Effect(Deed.FAIL, run.message))
        else:
            found = plan_faults(self._blueprint, run.plan, check_task)
            heading.effects += (Effect(Deed.FAIL, fault.message) for fault in found)
        if heading.effects:
            return [heading]
        rendering = self._notebook.rendering(self._target, run.plan, self._occasion)
        if failure := await fill_in_defaults(self._notebook, rendering):
            heading.effects.append(Effect(Deed.FAIL, failure.message))
        await record_baselines(Site(self._notebook.cluster, self._notebook, self._target, run))
        await self._describer.learn(self._target, run.plan, self._occasion)
        sections = [heading]
        for position, phase, step in progress.steps_of(self._blueprint.plans[run.plan]):
            sections.append(section := Section(f"Step {phase.name}/{step.name}", depth=1))
            try:
                await self._step(rendering, position, section.effects)
            except RenderError as error:
                section.effects.append(self._describer.unrendered(error, self._target))
        return sections

    async def _step(self, rendering: Rendering, position: Position, effects: list[Effect]) -> None:
        turns, gated = await rendering.turns(position), False
        if not turns:
            effects.append(Effect(Deed.SKIP, "its `forEach` is empty"))
        for turn in turns:
            item = "" if turn.declared.for_each is None else f"item {shown(turn.origin.item)}"
            if not await turn.is_wanted():
                effects.append(Effect(Deed.SKIP, f"{item}: its `when` is false".removeprefix(": ")))
                continue
            if turn.previous:
                note = f"`previous` is the unfinished spec {turn.previous.label}"
                effects.append(Effect(Deed.NOTE, note))
            if turn.declared.approval and not gated:
                effects.append(Effect(Deed.WAIT, "for approval"))
                gated = True
            if item:
                effects.append(Effect(Deed.NOTE, f"for {item}:"))
            for index, name in enumerate(turn.declared.tasks):
                scope = Scope(
                    cluster=self._notebook.cluster,
                    journal=self._notebook,
                    target=self._target,
                    run=self.run,
                    slot=Slot(self.run.uid, position, None, index),
                    is_too_late=lambda: False,
                    progress=TaskProgress(),
                    step=turn,
                    render_nearby=partial(applied_beside, rendering, position),
                    on_progress=lambda _: None,
                )
                effects += await self._task(self._blueprint.tasks[name], scope)

    async def _task(self, task: Task, scope: Scope) -> list[Effect]:
        is_on = parse_boolean(self._target.revision.parameters.get(task.spec.parameter))
        kind = KINDS[task.kind]
        if kind is apply or kind is helm or (kind is toggle and is_on):
            work = helm.writes(task, scope) if kind is helm else apply.applies(task, scope.step)
            manifests, effects = await work, []
            for manifest in manifests:
                subject = str(ref_of(manifest.body))
                effects += await self._describer.of(subject, _put(scope, manifest, manifests))
            return effects
        if task.kind in ("Delete", "Toggle", children.KIND):
            return await self._describer.of(f'Task "{task.name}"', kind.run(task, scope))
        if task.kind == pipes.KIND:
            return await self._pipe(task, scope)
        if KINDS[task.kind] is execute:
            return [await self._describer.of_command(task, scope.step)]
        if KINDS[task.kind] is wait:
            awaited = task.spec.duration or f'the {task.spec.kind} of task "{task.name}"'
            return [Effect(Deed.WAIT, f"for {awaited}")]
        return []

    async def _pipe(self, task: Task, scope: Scope) -> list[Effect]:
        """Its files are taken to differ from the last run's, as keys and passwords do."""
        if restored := await pipe.restored_artifacts(task, scope):
            return [Effect(Deed.LEAVE, str(ref_of(each.body))) for each in restored]
        [pod] = await KINDS[task.kind].applies(task, scope.step)
        effects = [Effect(Deed.RUN, f"{ref_of(pod.body)}, to make files")]
        for entry in task.spec.pipe or ():
            ref = ref_of(pipes.artifact(entry, b"", task, scope.step.stamp))
            if known := self._notebook.inventory.get(ref.key):
                self._notebook.note(known.but(hash=digest_of([known.hash, self.run.uid]) * 2))
            effects.append(Effect(Deed.CHANGE if known else Deed.CREATE, f"{ref}, from that pod"))
        return effects


async def _put(scope: Scope, manifest: Manifest, siblings: list[Manifest]) -> Outcome:
    placement = await placement_of(scope, manifest, siblings, controlled=True, repeatable=True)
    return await place(scope, placement) if isinstance(placement, Placement) else placement
