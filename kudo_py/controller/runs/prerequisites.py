"""Checks that a plan's dependencies can be installed, before any of them is."""

from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Waiting, worst
from kudo_py.engine.spec.parsed_version import CLEANUP, ParsedVersion
from kudo_py.tasks.kinds.kudo_operator import children

_MAX_DEPTH = 32


async def check(ctx: ReconcileContext, root: ParsedVersion, plan: str) -> Outcome:
    """Fail on a cycle, and wait for a missing OperatorVersion, since Git may deliver it last."""
    walked: set[str] = set()

    async def walk(
        parsed_version: ParsedVersion, plans: list[str], chain: tuple[str, ...]
    ) -> Outcome:
        outcomes: list[Outcome] = []
        for task in children.child_tasks(parsed_version, plans):
            name = children.version_name(task)
            if not task.spec.operator_version:
                message = (
                    f'Task "{task.name}" of {parsed_version} has no `operatorVersion`. Add it.'
                )
                return Failed("TaskBuildError", message)
            if name in chain or len(chain) > _MAX_DEPTH:
                return _endless((*chain, name))
            if name in walked:
                continue
            walked.add(name)
            if child := await ctx.manager.caches.operator_versions.get(
                (root.namespace, name), ctx.key
            ):
                needed = [each for each in child.plans if each != CLEANUP]
                outcomes.append(await walk(child, needed, (*chain, name)))
            else:
                where = f'namespace "{root.namespace}"'
                outcomes.append(
                    Waiting(f'its dependency OperatorVersion "{name}" is not in {where}')
                )
        return worst(outcomes) if outcomes else Done()

    return await walk(root, [plan], (root.name,))


def _endless(chain: tuple[str, ...]) -> Failed:
    what = "form a cycle" if chain[-1] in chain[:-1] else f"are more than {_MAX_DEPTH} deep"
    return Failed(
        "CircularDependency", f"The dependencies {what}: {' -> '.join(chain)}. Remove one."
    )
