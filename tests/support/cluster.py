"""A real control plane with the controller running, as the tests drive it."""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
import uuid
from contextlib import AsyncExitStack, aclosing, contextmanager
from datetime import UTC, datetime, timedelta

from kudo_py.controller.process.main import AGENT
from kudo_py.kube import connect
from kudo_py.kube.discovery import Discovery
from tests.support.manifests import instance, operator_version, resource
from tests.support.paths import REPOSITORY
from tests.support.space import Space

PATIENCE = 120


def eventually(attempt, what):
    """The first true result. For what cannot be watched, such as a route through a Service."""
    deadline = time.monotonic() + PATIENCE
    while not (result := attempt()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.2)
    return result


class Controller:
    """`kudo controller`, as a process that can be killed."""

    command, greeting = "controller", "Controller is ready"

    def __init__(self, kubeconfig, *flags):
        self.kubeconfig = kubeconfig
        self.flags = flags
        self._logged = threading.Condition()
        self.log = []
        self.process = None
        self.program = ["kudo_py"]

    def start(self, kubeconfig=None, until=""):
        environment = os.environ | {"KUBECONFIG": str(kubeconfig or self.kubeconfig)}
        command = [sys.executable, "-m", *self.program, self.command, *self.flags]
        self.process = subprocess.Popen(
            command, cwd=REPOSITORY, env=environment, stderr=subprocess.PIPE, text=True
        )
        for line in self.process.stderr:
            self.log.append(line)
            if (until or self.greeting) in line:
                self._reader = threading.Thread(target=self._read, args=[self.process.stderr])
                self._reader.start()
                return
        raise AssertionError(f"The controller did not start:\n{''.join(self.log)}")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()
        print("".join(self.log))  # Shown when the test fails.

    def wait_line(self, text, count=1):
        """The log's line that holds this text for the `count`th time."""

        def found():
            return [line for line in self.log if text in line][count - 1 :]

        with self._logged:
            assert self._logged.wait_for(found, PATIENCE), f"The log never said: {text}"
        return found()[0]

    def kill(self):
        self.process.kill()
        self.wait()

    def wait(self):
        code = self.process.wait(PATIENCE)
        self._reader.join()
        return code

    @contextmanager
    def down(self):
        """Killed with SIGKILL, and started again afterwards."""
        self.kill()
        try:
            yield
        finally:
            self.start()

    def _read(self, stream):
        with stream:
            for line in stream:
                with self._logged:
                    self.log.append(line)
                    self._logged.notify_all()


class Clock:
    """The controller's time, which runs as usual and can be put forward."""

    def __init__(self, controller, file):
        self._file = file
        self._offset = 0
        self.advance(seconds=0)
        controller.program = ["tests.support.fake_clock", str(file)]

    def now(self):
        return datetime.now(UTC) + timedelta(seconds=self._offset)

    def advance(self, **length):
        self._offset += timedelta(**length).total_seconds()
        draft = self._file.with_suffix(".new")
        draft.write_text(str(self._offset))
        draft.replace(self._file)

    @contextmanager
    def racing(self, **length):
        """Puts itself forward by so much, again and again."""
        over = threading.Event()

        def race():
            while not over.wait(0.2):
                self.advance(**length)

        racer = threading.Thread(target=race)
        racer.start()
        try:
            yield
        finally:
            over.set()
            racer.join()

    def advance_to(self, moment):
        self.advance(seconds=(moment - self.now()).total_seconds())


class Cluster:
    def __init__(self, control_plane, *, controller=True):
        self._with_controller = controller
        self.control_plane = control_plane
        self.kubeconfig = control_plane.kubeconfig
        self.bin = control_plane.bin
        self.controller = Controller(self.kubeconfig)
        self._loop = asyncio.new_event_loop()
        self._open = AsyncExitStack()

    def __enter__(self):
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.client = self.run(self._open.enter_async_context(connect(str(self.kubeconfig))))
        self.discovery = Discovery(self.client)
        if self._with_controller:
            self.controller.start()
        return self

    def __exit__(self, *exception):
        try:
            if self._with_controller:
                self.controller.kill()  # Not on the loop's thread, since it may need the loop.
        finally:
            self.run(self._open.aclose())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def run(self, work):
        return self.start(asyncio.wait_for(work, PATIENCE)).result()

    def start(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def first(self, events, is_wanted):
        async def search():
            async with aclosing(events):
                async for event in events:
                    if is_wanted(event):
                        return

        self.run(search())

    def space(self):
        space = Space(self, f"test-{uuid.uuid4().hex[:8]}")
        space.apply(resource("Namespace", space.name, "v1"))
        space.wait_for("ServiceAccount", "default")
        return space

    def settle(self):
        """Returns when the controller has got past all that happened before the call."""
        space = self.space()
        space.apply(operator_version(), instance())
        space.wait_ready()
        space.wait_event("PlanFinished")

    def requests(self, namespace=None):
        """The controller's requests so far, as the API server's audit log has them."""
        lines = self.control_plane.audit_log.read_text().split("\n")[:-1]
        entries = (json.loads(line) for line in lines if AGENT in line)
        made = (
            (entry["verb"], entry.get("objectRef", {}))
            for entry in entries
            if entry.get("userAgent") == AGENT
        )
        return [
            f"{verb} {'/'.join(filter(None, (about.get('resource'), about.get('subresource'))))}"
            for verb, about in made
            if namespace is None or about.get("namespace") == namespace
        ]
