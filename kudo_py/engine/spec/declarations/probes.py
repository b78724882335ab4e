"""Checks the declarations of probes, and says which of their fields hold Jinja."""

import re
from collections.abc import Iterator

from kudo_py import durations
from kudo_py.api.automation import Probe
from kudo_py.api.names import LABEL_KEY
from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.engine.parameters.values import TYPES
from kudo_py.engine.spec.task_declaration import Path, texts_in
from kudo_py.errors import suggest

MAX_PROBES = 10

_NAME = re.compile(r"[A-Za-z][-\w]{0,62}", re.ASCII)
_ENDLESS_LOOP, _READ = re.compile(r"\bwhile +(true|:|sleep)[\s;]"), re.compile(r"\bread\b")
_JINJA_FIELDS = ("pod", "selector", "container", "command", "stdin")
_POLL_EVERY, _TIMEOUT = "30s", "5s"
_MIN_POLL_EVERY, _MIN_STREAM_EVERY, _MIN_TIMEOUT = "1s", "100ms", "100ms"


def every_seconds(probe: Probe) -> float:
    """Return the time between polls or between a stream's inputs, or 0 for a stream with none."""
    return _seconds(probe.every or ("" if probe.stream else _POLL_EVERY))


def timeout_seconds(probe: Probe) -> float:
    return _seconds(probe.timeout or _TIMEOUT)


def jinja_fields(spec: OperatorVersionSpec, index: int) -> Iterator[tuple[Path, str]]:
    """Yield each text of one probe that is rendered, with its path."""
    for field in _JINJA_FIELDS:
        yield from texts_in(getattr(spec.probes[index], field), ("probes", index, field))


def declaration_problems(spec: OperatorVersionSpec) -> Iterator[tuple[Path, str]]:
    if len(spec.probes) > MAX_PROBES:
        problem = f"There are {len(spec.probes)} probes, and the limit is {MAX_PROBES}."
        yield ("probes",), f"{problem} Have one command print several facts, as a `map`."
        return
    for index, probe in enumerate(spec.probes):
        path, subject = ("probes", index), f'Probe "{probe.name[:100]}"'
        if not _NAME.fullmatch(probe.name):
            rule = 'up to 63 letters, digits, "_" and "-", starting with a letter'
            yield path, f"{subject} needs a `name` of {rule}."
        elif any(other.name == probe.name for other in spec.probes[:index]):
            yield path, f"{subject} is declared twice. Rename one."
        for field, problem in (*_command_problems(probe), *_timing_problems(probe)):
            yield (*path, field), f"{subject} {problem}"


def endless_streams(spec: OperatorVersionSpec) -> Iterator[tuple[Path, str]]:
    """Yield a warning for each stream that is plainly a shell loop which ignores its input."""
    for index, probe in enumerate(spec.probes):
        script = "\n".join((*(probe.command or ()), probe.stdin))
        if probe.stream and _ENDLESS_LOOP.search(script) and not _READ.search(script):
            message = (
                f'Probe "{probe.name}" would stay in the pod after each restart of the controller, '
                "since only the end of its input tells it to stop. "
                "Loop with `while read -r _`, and set `every`."
            )
            yield ("probes", index, "command"), message


def _command_problems(probe: Probe) -> Iterator[tuple[str, str]]:
    if bool(probe.pod) == (probe.selector is not None):
        yield "pod", "needs either `pod`, a pod's name, or `selector`, a map of labels."
    if not probe.command:
        yield "command", "has no `command`. List the program and its arguments."
    for key in probe.selector or ():
        if not LABEL_KEY.fullmatch(key):
            yield "selector", f'has "{key}" in its `selector`, which cannot be the key of a label.'
    if probe.type and probe.type not in TYPES:
        yield "type", f'has the unknown type "{probe.type}". {suggest(probe.type, TYPES)}'


def _timing_problems(probe: Probe) -> Iterator[tuple[str, str]]:
    least_every = _MIN_STREAM_EVERY if probe.stream else _MIN_POLL_EVERY
    hint = "" if probe.stream else " To ask more often, use `stream: true`."
    for field, written, least, advice in (
        ("every", probe.every, least_every, hint),
        ("timeout", probe.timeout, _MIN_TIMEOUT, ""),
    ):
        if written and not _seconds(written):
            yield field, f'has the `{field}` "{written}", which {durations.not_a_duration(written)}'
        elif written and _seconds(written) < _seconds(least):
            yield field, f'has the `{field}` "{written}", and the minimum is {least}.{advice}'
    if probe.stream and every_seconds(probe) >= timeout_seconds(probe) > 0:
        problem = f"would time out between its lines. Set a `timeout` of over {probe.every}."
        yield "every", problem


def _seconds(duration: str) -> float:
    length = durations.parse_duration(duration)
    return length.total_seconds() if length else 0
