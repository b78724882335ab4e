"""A probe whose Jinja has been rendered."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from kudo_py.api.automation import Probe
from kudo_py.api.names import OBJECT_NAME
from kudo_py.engine.base.limits import MAX_COMMAND_BYTES
from kudo_py.engine.spec.declarations import probes
from kudo_py.engine.spec.task_declaration import Path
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

    def problems(self) -> Iterator[tuple[Path, str]]:
        """Yield why it cannot run as it was rendered, each with the path to a field."""
        if self.selector is None and not OBJECT_NAME.fullmatch(self.pod):
            yield ("pod",), f'"{self.pod}" cannot be the name of a pod.'
        for key, value in (self.selector or {}).items():
            if not LABEL_VALUE.fullmatch(value):  # Or it could add terms to the selector.
                yield ("selector", key), f'"{value}" cannot be a value of the label {key}.'
        texts: dict[Path, str] = {
            ("command", at): each for at, each in enumerate(self.query.command)
        }
        for path in (path for path, argument in texts.items() if "\0" in argument):
            yield path, "an argument cannot hold a NUL character. Send it through `stdin`."
        texts["stdin",] = self.query.stdin
        if len("".join(texts.values()).encode(errors="replace")) > MAX_COMMAND_BYTES:
            limit = f"{MAX_COMMAND_BYTES // 1024} KiB"
            longest = max(texts, key=lambda path: len(texts[path]))
            yield longest, f"`command` and `stdin` are over {limit}. Mount the script in the pod."
