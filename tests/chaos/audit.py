"""What happened, as the API server's audit log tells it.

Times are those at which requests were received: nobody can see a write before that.
"""

import json
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from yarl import URL

from kudo_py.api import marks
from tests.chaos.packages import Run, run_of, spec_of

CONTROLLER = "controller"
"""The user that the proxy passes its requests on as."""
USERS = "chaos-workload"
"""The workload's User-Agent."""

_WRITES = ["create", "update", "patch", "delete", "deletecollection"]
_OF_STEPS = [
    {"group": "", "resources": ["configmaps"]},
    {"group": "apps", "resources": ["deployments", "deployments/status"]},
    {"group": "batch", "resources": ["jobs", "jobs/status"]},
]
_OURS = [{"group": "kudo.dev", "resources": ["instances", "planruns"]}]
_ONCE = ["RequestReceived"]
# A server that is killed loses the last line of each request under way, so the first counts too.
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitManagedFields": True,
    "rules": [
        {"level": "Metadata", "resources": [{"group": "", "resources": ["pods/exec"]}]},
        {"level": "RequestResponse", "verbs": _WRITES, "resources": _OF_STEPS},
        {"level": "RequestResponse", "verbs": _WRITES, "resources": _OURS, "omitStages": _ONCE},
        {"level": "Metadata", "users": [CONTROLLER], "omitStages": _ONCE},
    ],
}


class Version(NamedTuple):
    """Of an object, as a write left it."""

    at: float
    body: dict


class Attempt(NamedTuple):
    """A write that may have been made, though its outcome is not recorded."""

    at: float
    name: str
    is_of_status: bool


class History:
    def __init__(self, log):
        self.versions = defaultdict(lambda: defaultdict(list))
        """By run and step."""
        self.commands = defaultdict(lambda: defaultdict(dict))
        """By run and step, when each was asked for that the server did not refuse."""
        self.unanswered = {}
        """The `Attempt`s, by their ids."""
        self.touched = {}
        """How the controller last wrote each object, by resource, namespace and name."""
        self.generations = defaultdict(dict)
        """By Instance and spec, the generation and time of each write that asked for it."""
        self.requests = {}
        """The Instance of each requested run, by the request's uid."""
        self.owed_cleanups = set()
        """The name and spec of each Instance that had the finalizer when it was deleted."""
        self._log = log
        self._position = 0

    def catch_up(self):
        with self._log.open("rb") as file:
            file.seek(self._position)
            for line in file:
                if line.endswith(b"\n"):
                    self._position += len(line)
                    # A server that was killed may have left half a line before this one.
                    self._take(json.loads(line[line.rindex(b'{"kind":"Event","apiVersion":"au') :]))

    def _take(self, entry):
        about, code = entry.get("objectRef", {}), entry.get("responseStatus", {}).get("code", 0)
        at = datetime.fromisoformat(entry["requestReceivedTimestamp"]).timestamp()
        if about.get("subresource") == "exec":
            self._take_command(entry, at, is_refused=code >= 400)
        elif entry["stage"] == "RequestReceived":
            self.unanswered[entry["auditID"]] = Attempt(
                at, about.get("name"), "subresource" in about
            )
        elif code < 500:
            self.unanswered.pop(entry["auditID"], None)
        if entry["verb"] in _WRITES and 200 <= code < 300:
            self._take_write(entry, about, at)

    def _take_command(self, entry, at, *, is_refused):
        step, mark = URL(entry["requestURI"]).query.getall("command")
        started = self.commands[Run(*mark.split())][step]
        started[entry["auditID"]] = at
        if is_refused:
            del started[entry["auditID"]]

    def _take_write(self, entry, about, at):
        body = entry.get("responseObject", {"kind": "Status"})
        if entry["user"]["username"] == CONTROLLER:
            place = about["resource"], about.get("namespace", ""), about.get("name")
            self.touched[place] = entry["verb"]
        elif entry["userAgent"] == USERS and body["kind"] in ("Instance", "PlanRun"):
            self._take_wish(entry, body, at)
        if body["kind"] in ("ConfigMap", "Deployment", "Job") and (run := run_of(body)):
            step = body["metadata"]["name"].removeprefix(f"{run.instance}-")
            self.versions[run][step].append(Version(at, body))

    def _take_wish(self, entry, body, at):
        metadata, spec = body["metadata"], body["spec"]
        if body["kind"] == "PlanRun":
            self.requests[metadata["uid"]] = spec["instance"]
        elif entry["verb"] == "delete":
            if marks.FINALIZER in metadata.get("finalizers", ()):
                self.owed_cleanups.add((metadata["name"], spec_of(body)))
        elif "parameters" in (asked := entry["requestObject"].get("spec", {})):
            wishes = self.generations[metadata["name"], spec_of(body)]
            wishes.setdefault(metadata["generation"], at)
        elif "planExecution" in asked:
            self.requests[asked["planExecution"]["uid"]] = metadata["name"]
