"""What the status records of a replacement, so that any controller can finish it."""

from kudo_py.api.progress import State
from kudo_py.api.revisions import Revision
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.runs import origins


def with_source(status: InstanceStatus, revision: Revision) -> InstanceStatus:
    """Keep the parameters that a successor is rendered with, though the spec may change.

    A lifecycle run does not carry its own, so a copy of it does, among the sources.
    """
    run = status.active_run
    if run is None or origins.revision_of(status, revision.digest):
        return status
    copy = run.replace(revision=revision, status=State.FATAL_ERROR)
    return status.replace(sources=(*status.sources, copy))


def without_spent_sources(status: InstanceStatus) -> InstanceStatus:
    """Drop those copies, unless a replacement is still under way."""
    if any(entry.replacement for entry in status.inventory):
        return status
    numbers = {run.number for run in status.runs}
    return status.replace(sources=tuple(run for run in status.sources if run.number not in numbers))
