"""Finds the artifacts of an earlier Instance of this name, as after a restore or a reinstall."""

from dataclasses import replace

from kudo_py.api.progress import ObjectRef
from kudo_py.engine.objects.metadata import with_metadata
from kudo_py.engine.objects.ownership import left_by_another
from kudo_py.render import Manifest
from kudo_py.tasks.context import TaskContext


async def find_restored(ctx: TaskContext, refs: list[ObjectRef]) -> list[Manifest]:
    """Return the objects, ready to apply, if an install finds them all in place.

    The data that it finds may be locked with the keys that they hold.
    """
    status, metadata = ctx.state.status, ctx.state.metadata
    if status.completed or not ctx.run.cause.lifecycle:
        return []
    own_runs, found = {run.uid for run in (*status.runs, *status.sources)}, []
    for ref in refs:
        kind = await ctx.cluster.kind_of(ref)
        seen = await ctx.cluster.get_cached(kind, ref.name) if kind else None
        if kind is None or seen is None or seen.gone or seen.held_by is not None:
            return []
        if seen.ownership.instance != (metadata.namespace, metadata.name) or seen.run in own_runs:
            return []
        live = await ctx.cluster.read(kind, ref.name)
        if live is None or left_by_another(seen.ownership, ctx.step.standard_metadata.operator):
            return []
        # It still names the run that made it, so that another try also leaves it alone.
        standard = replace(ctx.step.standard_metadata, run=seen.run)
        found.append(Manifest("", with_metadata(live | {"metadata": {"name": ref.name}}, standard)))
    return found
