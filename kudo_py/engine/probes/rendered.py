"""A probe whose Jinja has been rendered."""

from dataclasses import dataclass, field
from typing import Self

from kudo_py.api.automation import Probe
from kudo_py.api.names import OBJECT_NAME
from kudo_py.engine.base.limits import MAX_COMMAND_BYTES
from kudo_py.engine.spec import probes
from kudo_py.engine.spec.validation import LABEL_VALUE


@dataclass(frozen=True)
class Query:
    """What a probe asks of each pod, and how often. Times are in seconds."""

    command: tuple[str, ...] = field(repr=False)
    stdin: str = field(repr=False)
    type: str
    stream: bool
    every: float
    timeout: float


@dataclass(frozen=True)
class RenderedProbe:
    """Where a probe asks, and what."""

    pod: str
    selector: dict[str, str] | None
    container: str
    query: Query

    @classmethod
    def of(cls, probe: Probe) -> Self:
        """Fill in the defaults of a probe whose texts are final."""
        labels = {key: value.strip() for key, value in (probe.selector or {}).items()}
        query = Query(
            command=probe.command or (),
            stdin=probe.stdin,
            type=probe.type or "string",
            stream=probe.stream,
            every=probes.every_seconds(probe),
            timeout=probes.timeout_seconds(probe),
        )
        selector = None if probe.selector is None else labels
        return cls(probe.pod.strip(), selector, probe.container.strip(), query)

    @property
    def problem(self) -> str:
        """Why it cannot run as it was rendered, if so."""
        command, stdin = self.query.command, self.query.stdin
        if self.selector is None and not OBJECT_NAME.fullmatch(self.pod):
            return f'"{self.pod}" cannot be the name of a pod.'
        for key, value in (self.selector or {}).items():
            if not LABEL_VALUE.fullmatch(value):  # Or it could add terms to the selector.
                return f'"{value}" cannot be a value of the label {key}.'
        if any("\0" in argument for argument in command):
            return "an argument cannot hold a NUL character. Send it through `stdin`."
        if sum(len(text.encode()) for text in (*command, stdin)) > MAX_COMMAND_BYTES:
            limit = f"{MAX_COMMAND_BYTES // 1024} KiB"
            return f"its `command` and `stdin` are over {limit}. Mount the script in the pod."
        return ""
