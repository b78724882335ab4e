"""Log lines that say which Instance, plan and run they are about."""

import json
import logging
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime

from kudo_py.api.base import Json
from kudo_py.api.runs import Run

_instance: ContextVar[str | None] = ContextVar("instance", default=None)
_run: ContextVar[Run | None] = ContextVar("run", default=None)
_redact: ContextVar[Callable[[str], str]] = ContextVar("redact", default=str)


def configure(*, as_json: bool, verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines() if as_json else _TextLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    logging.getLogger("kudo_py").setLevel(logging.DEBUG if verbose else logging.INFO)


def set_instance(namespace: str, name: str) -> None:
    """Name this Instance in what this task, and those that it starts, log from now on."""
    _instance.set(f"{namespace}/{name}")
    _run.set(None)
    _redact.set(str)


def redact_with(redact: Callable[[str], str]) -> None:
    _redact.set(redact)


def redact(text: str) -> str:
    """Hide the secrets of the Instance that this task is reconciling."""
    return _redact.get()(text)


def set_run(run: Run | None) -> None:
    _run.set(run)


def about(run: Run) -> Json:
    """Return the `extra` for a line about a run other than the current one."""
    return {"kudo_run": run}


def _fields(record: logging.LogRecord) -> Json:
    run = getattr(record, "kudo_run", None) or _run.get()
    moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
    return {
        "time": moment.replace("+00:00", "Z"),
        "level": record.levelname.lower(),
        "message": _redact.get()(record.getMessage()),
        "instance": _instance.get(),
        "plan": run.plan if run else None,
        "run": run.number if run else None,
    }


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        if record.exc_info:
            fields["traceback"] = _redact.get()(self.formatException(record.exc_info))
        return json.dumps(fields)


class _TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        subject = [f"{key}={fields[key]}" for key in ("instance", "plan", "run") if fields[key]]
        line = " ".join((fields["time"], record.levelname, *subject, fields["message"]))
        # A message can quote a tenant's text, which must not pass for a line of its own.
        line = "".join(each if each.isprintable() else repr(each)[1:-1] for each in line)
        if not record.exc_info:
            return line
        return f"{line}\n{_redact.get()(self.formatException(record.exc_info))}"
