"""Runs cases in a child process, which the kernel holds to caps on time and memory."""

import contextlib
import faulthandler
import multiprocessing
import resource
import signal
import sys
import tempfile
import traceback
from collections import deque
from dataclasses import dataclass

CPU_SECONDS = 5.0
WAIT_SECONDS = 120.0
"""For a case that blocks. No load on the machine makes a sound one take this long."""
MEMORY_BYTES = 1024 * 2**20
FAULT = "fault"

_FORK = multiprocessing.get_context("fork")  # A child has the imports of its parent for free.
_RENDER_WORKER = ["-m", "kudo_py.render.worker"]
_OUTWARD = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
_OUTWARD += ("os.system", "os.exec", "subprocess.Popen")


@dataclass(frozen=True)
class Outcome:
    case: object
    verdict: str
    """What the function returned, or `FAULT`."""
    detail: str = ""


class OutOfBounds(BaseException):
    """Not an Exception, so that no handler of the code under test takes it."""


def capped(function, cases, *, cpu_seconds=CPU_SECONDS, wait_seconds=WAIT_SECONDS):
    """An Outcome for each case. After one that ends its child, a new child takes the rest."""
    waiting = deque(cases)
    while waiting:
        reader, writer = _FORK.Pipe(duplex=False)
        with reader, tempfile.TemporaryFile("w+") as stack:
            arguments = function, waiting, writer, stack, cpu_seconds, wait_seconds
            child = _FORK.Process(target=_serve, args=arguments)
            with writer:
                child.start()
            try:
                with contextlib.suppress(EOFError):
                    while waiting:
                        verdict, detail = reader.recv()
                        yield Outcome(waiting.popleft(), verdict, detail)
                child.join()
            finally:
                child.kill()
            if waiting:
                stack.seek(0)
                ending = {
                    -signal.SIGPROF: f"It took more than {cpu_seconds:g} s of CPU time.",
                    -signal.SIGALRM: f"It did not end within {wait_seconds:g} s.",
                }.get(child.exitcode, f"The process ended with status {child.exitcode}.")
                yield Outcome(waiting.popleft(), FAULT, stack.read() + ending)


def _serve(function, cases, results, stack, cpu_seconds, wait_seconds):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # macOS does not enforce it.
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    # A signal's default action ends the process, even in the middle of a call into C.
    for alarm in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(alarm, signal.SIG_DFL)
        faulthandler.register(alarm, stack, all_threads=False, chain=True)
    faulthandler.enable(stack)
    sys.addaudithook(_stay_in_bounds)
    for case in cases:
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        signal.setitimer(signal.ITIMER_REAL, wait_seconds)
        try:
            result = function(case), ""
        except (Exception, OutOfBounds):
            result = FAULT, traceback.format_exc(limit=-8, chain=False)
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        results.send(result)


def _stay_in_bounds(event, arguments):
    """Whatever a case says, nothing is fetched and no command is run."""
    if event in _OUTWARD:
        is_worker = event == "subprocess.Popen" and list(arguments[1][-2:]) == _RENDER_WORKER
        if not is_worker:
            raise OutOfBounds(event)
