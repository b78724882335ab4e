"""The process that runs templates. They are untrusted, so it is confined and disposable.

It speaks lines of JSON. A request names templates, and each gets one reply, so the parent knows
which was running if the process dies:

    {"objects": [...], "warning": ""}     the template's objects, or its one document, or nothing
    {"error": [template, line, problem]}  ends the request
    {"needs": "files"}                    ends the request: send it again with the files
"""

import contextlib
import ctypes
import json
import mmap
import os
import resource
import signal
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from kudo_py.render import limits
from kudo_py.render.cache import SizedCache
from kudo_py.render.dialects import CompiledTemplates
from kudo_py.render.errors import RenderError
from kudo_py.render.manifests import objects_in, sole_document
from kudo_py.render.model import Context
from kudo_py.render.observed import evaluate_recording

_PR_SET_PDEATHSIG = 1
_MAX_PROBLEM_LENGTH = 1000
_TEMPLATE_SET_OVERHEAD = 16_000

_template_cache: SizedCache[CompiledTemplates] = SizedCache(16 * limits.MIB)


def main() -> None:
    _confine()
    with contextlib.suppress(ConnectionError):
        _send(b'{"ready":true}')
        for line in sys.stdin.buffer:
            for reply in _replies(json.loads(line)):
                _send(reply)
            if not _has_free_memory():
                break
    os._exit(0)  # There is nothing to clean up, and nobody to flush to.


def _confine() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGPROF})
    if sys.platform == "linux":  # Elsewhere an orphan ends with its current request.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # A core dump would hold parameters.
    for kind, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, limits.MEMORY_BYTES)):
        with contextlib.suppress(ValueError, OSError):  # It is lower already, or this is macOS.
            resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))  # helm has its own.


def _has_free_memory() -> bool:
    """Return whether half the memory is free. If it is not, the worker exits and is replaced."""
    try:
        mmap.mmap(-1, limits.MEMORY_BYTES // 2, flags=mmap.MAP_PRIVATE, prot=0).close()
    except OSError:
        return False
    return True


def _send(reply: bytes) -> None:
    sys.stdout.buffer.write(reply + b"\n")
    sys.stdout.buffer.flush()


def _replies(request: dict[str, Any]) -> Iterator[bytes]:
    templates = _templates_for(request)
    if templates is None:
        yield b'{"needs":"files"}'
        return
    objects_left, bytes_left = limits.OBJECTS, limits.OUTPUT_BYTES
    deadline = time.process_time() + request["cpu_seconds"]
    for name in request["names"]:
        try:
            with _limited(name, deadline):
                warnings: list[str] = []
                objects = list(
                    islice(_objects(templates, name, request, warnings), objects_left + 1)
                )
                answer = {"objects": objects, "warning": warnings[0] if warnings else ""}
                reply = json.dumps(answer, separators=(",", ":")).encode()
            objects_left -= len(objects)
            bytes_left -= len(reply)
            if objects_left < 0:
                raise RenderError(name, None, limits.TOO_MANY_OBJECTS)
            if bytes_left < 0:
                raise RenderError(name, None, limits.TOO_MUCH_OUTPUT)
        except RenderError as error:
            yield _failure(error, name)
            return
        yield reply


def _templates_for(request: dict[str, Any]) -> CompiledTemplates | None:
    key = f"{request['engine']}/{request['key']}"
    if (files := request.get("files")) is None:
        return _template_cache.get(key)
    templates = CompiledTemplates(
        request["engine"], files, request["jinja"], request["cel"], request["imports"]
    )
    _template_cache.add(key, templates, _TEMPLATE_SET_OVERHEAD + sum(map(len, files.values())))
    return templates


def _objects(
    templates: CompiledTemplates, name: str, request: dict[str, Any], warnings: list[str]
) -> Iterator[Any]:
    if request["wanted"] == "chart":
        from kudo_py.render.helm import charts

        yield from charts.render(request["variables"], request["cpu_seconds"])
        return
    dialect = templates.dialect_of(name)
    if request["wanted"] == "check":
        dialect.check(name)
        return
    if request["wanted"] == "answer":
        yield templates.evaluate_condition(name, request["variables"])
        return
    if request["wanted"] == "cel":
        yield templates.evaluate_value(name, request["variables"])
        return
    context = templates.context_for(name, Context(**request["context"]))
    if request["wanted"] == "uses":
        yield dialect.uses(name, context)
        return
    if request["wanted"] in ("value", "text"):
        evaluate = partial(templates.evaluate, name, as_text=request["wanted"] == "text")
        yield evaluate_recording(evaluate, context) if context.observed else evaluate(context)
        return
    documents = dialect.render(name, context)
    if request["wanted"] == "document":
        yield sole_document(documents)
        return
    for document in documents:
        warnings += filter(None, [document.warning])
        yield from objects_in(document, templates.engine_of(name))


@contextlib.contextmanager
def _limited(name: str, deadline: float) -> Iterator[None]:
    # The kernel ends the process at this timer, even in the middle of a call into C. It stops
    # before a reply is sent, or the parent could blame the next request.
    signal.setitimer(signal.ITIMER_PROF, max(deadline - time.process_time(), 1e-6))
    try:
        yield
    except MemoryError:
        raise RenderError(name, None, limits.TOO_MUCH_MEMORY) from None
    except RecursionError:
        raise RenderError(name, None, limits.TOO_DEEP) from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _failure(error: RenderError, rendering: str) -> bytes:
    problem = error.problem[:_MAX_PROBLEM_LENGTH].encode(errors="replace").decode()
    if error.template != rendering:
        problem += f" (Reached from {rendering}.)"
    return json.dumps({"error": [error.template, error.line, problem]}).encode()


if __name__ == "__main__":
    main()
