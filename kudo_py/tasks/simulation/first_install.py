"""Renders an install with either value of `first_install`, and compares the two."""

from collections.abc import Iterator
from contextlib import suppress

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.base.trees import dig
from kudo_py.engine.fields.config_hash import LONG_RUNNING, is_exempt
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS, ref_of
from kudo_py.engine.objects.references import references_of
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import DEPLOY
from kudo_py.engine.spec.validation import plan_faults
from kudo_py.engine.status.drift import ObjectKey
from kudo_py.render import Manifest, Renderer, RenderError
from kudo_py.tasks.registry import check_task
from kudo_py.tasks.rendering.template_context import RunInfo
from kudo_py.tasks.simulation.planned_objects import applied_at
from kudo_py.tasks.simulation.simulated_outputs import SimulatedRun

Objects = dict[ObjectKey, Manifest]

_WHY = "`first_install` is false once the install completes, so the next update would restart pods"


async def installed_objects(
    renderer: Renderer, instance: Instance, target: DesiredState, *, first_install: bool
) -> Objects:
    """Return each object as `deploy` leaves it. A step that fails to render is left out."""
    parsed_version = target.parsed_version
    if DEPLOY not in parsed_version.plans or any(plan_faults(parsed_version, DEPLOY, check_task)):
        return {}
    instance = instance.replace(status=instance.status.replace(first_install=first_install))
    run_info = RunInfo.for_next_run(instance, target, DEPLOY)
    run, objects = SimulatedRun(renderer, instance, target, DEPLOY, run_info), Objects()
    await run.begin()
    for position, _, step in steps_of(parsed_version.plans[DEPLOY]):
        with suppress(RenderError):  # The run will report it.
            applied = await applied_at(run.rendering, [position])
            objects |= {ref_of(each.body).key: each for each in applied}
        run.simulate_step(step)
    return objects


async def restart_error(
    renderer: Renderer, instance: Instance, target: DesiredState
) -> RenderError | None:
    """Return an error if pods would restart only because `first_install` has become false."""
    if not target.parsed_version.reads_first_install:
        return None
    first = await installed_objects(renderer, instance, target, first_install=True)
    later = await installed_objects(renderer, instance, target, first_install=False)
    return next(_restarts(first, later, target), None)


def _restarts(first: Objects, later: Objects, target: DesiredState) -> Iterator[RenderError]:
    def differs(key: ObjectKey, *path: str) -> bool:
        is_in_both = key in first and key in later
        if not is_in_both or first[key].template in target.parsed_version.unrepeatable_templates:
            return False
        return bool(dig(first[key].body, path) != dig(later[key].body, path))

    for key, workload in first.items():
        if (kind := group_kind(workload.body)) not in LONG_RUNNING:
            continue
        ref = ref_of(workload.body)
        if _is_own(workload, target) and differs(key, *POD_TEMPLATE_PATHS[kind]):
            problem = f"the pod template of {ref} depends on it. Use it in a step's `when` instead."
            yield RenderError(workload.template, None, f"{_WHY}: {problem}")
        for used in (
            each.replace(namespace=ref.namespace) for each in references_of(workload.body)
        ):
            if any(differs(used.key, field) for field in ("data", "stringData", "binaryData")):
                source = first[used.key]
                if _is_own(source, target) and not is_exempt(source.body, target.parsed_version):
                    problem = (
                        f"{used} depends on it, and {ref} reads that. Put the value in a "
                        f"{used.kind} of its own, with the annotation {well_known.SKIP_HASH}."
                    )
                    yield RenderError(source.template, None, f"{_WHY}: {problem}")


def _is_own(manifest: Manifest, target: DesiredState) -> bool:
    """Return whether it is from the package's templates. A chart's may differ at each rendering."""
    return manifest.template in target.parsed_version.spec.templates
