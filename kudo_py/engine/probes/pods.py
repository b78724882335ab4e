"""Chooses the containers that a probe asks."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.probes.rendered import RenderedProbe
from kudo_py.engine.probes.results import Reason, Result
from kudo_py.engine.runs.step_progress.commands import ExecTarget, target_in_pod


class Container(NamedTuple):
    """A running container."""

    name: str
    life: tuple[str, int]
    """Its pod's UID and its restart count. No command outlasts a change of these."""
    is_ready: bool


Targets = Mapping[str, Container | Result]
"""For each pod's name, the container to ask, or why there is none."""


def targets_among(pods: Iterable[Json], probe: RenderedProbe) -> Targets:
    """Choose a container in each pod that was found. A named pod counts even if it is absent."""
    named: dict[str, Json | None] = {probe.pod: None} if probe.selector is None else {}
    named |= {pod["metadata"]["name"]: pod for pod in pods}
    return {name: _target(named[name], name, probe.container) for name in sorted(named)}


def _target(pod: Json | None, name: str, container: str) -> Container | Result:
    chosen = target_in_pod(pod, name, container)
    if not isinstance(chosen, ExecTarget):
        reason = Reason.CANNOT_START if isinstance(chosen, Failed) else Reason.NOT_RUNNING
        message = chosen.message.replace(f"Pod {name} ", "it ", 1).removeprefix(f"Pod {name}: ")
        return Result(reason=reason, message=message)
    assert pod is not None
    status = pod["status"]
    states = (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
    state = next(each for each in states if each["name"] == chosen.container)
    life = pod["metadata"]["uid"], state.get("restartCount", 0)
    return Container(chosen.container, life, bool(state.get("ready")))
