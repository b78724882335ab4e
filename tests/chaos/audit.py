"""What happened, as the API server's audit log tells it.

Times are those at which requests were received: nobody can see a write before that.
"""

import json
from collections import defaultdict
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from yarl import URL

from kudo_py.api import well_known
from tests.chaos.packages import MARK, PREEMPTING, SHARED, Run, run_of, spec_of
from tests.chaos.reactive_package import PROBES

CONTROLLER = "controller"
"""The user that the proxy passes its requests on as."""
USERS = "chaos-workload"
"""The workload's User-Agent."""
ACCIDENTS = "chaos-accident"
"""The User-Agent that deletes by mistake, and restores."""

_WRITES = ["create", "update", "patch", "delete", "deletecollection"]
_OF_STEPS = [
    {"group": "", "resources": ["configmaps", "secrets", "persistentvolumeclaims"]},
    {"group": "apps", "resources": ["deployments", "deployments/status"]},
    {"group": "batch", "resources": ["jobs", "jobs/status"]},
]
_OURS = [{"group": "kudo.dev", "resources": ["instances", "planruns"]}]
_DEFINITIONS = [{"group": "apiextensions.k8s.io", "resources": ["customresourcedefinitions"]}]
_ONCE = ["RequestReceived"]
# A server that is killed loses the last line of each request under way, so the first counts too.
_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitManagedFields": True,
    "rules": [
        {"level": "Metadata", "resources": [{"group": "", "resources": ["pods/exec"]}]},
        {"level": "RequestResponse", "verbs": _WRITES, "resources": _OF_STEPS},
        {"level": "RequestResponse", "verbs": _WRITES, "resources": _OURS, "omitStages": _ONCE},
        {"level": "Metadata", "verbs": ["delete"], "resources": _DEFINITIONS, "omitStages": _ONCE},
        {"level": "Metadata", "users": [CONTROLLER], "omitStages": _ONCE},
    ],
}


def policy(checked):
    """It records the status of the Instances with these names, which have checks."""
    statuses = [{"group": "kudo.dev", "resources": ["instances/status"], "resourceNames": checked}]
    rule = {"level": "RequestResponse", "resources": statuses, "omitStages": _ONCE}
    return _POLICY | {"rules": [rule, *_POLICY["rules"]]}


class Firing(NamedTuple):
    """The creation of a trigger's PlanRun."""

    at: float
    instance: str
    owner: str
    """The uid of the Instance."""
    name: str


class Version(NamedTuple):
    """Of an object, as a write left it."""

    at: float
    body: dict


class Attempt(NamedTuple):
    """A write that may have been made, though its outcome is not recorded."""

    at: float
    name: str
    is_of_status: bool


class Fate(Enum):
    """What befell an Instance's claim."""

    MADE = auto()
    """By the controller."""
    RESTORED = auto()
    GIVEN_UP = auto()
    """Its user deleted it on purpose, or accepted its loss."""
    DELETED = auto()
    """By the controller, or by the garbage collector."""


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
        """By Instance and spec, the time of each write that asked for it, by uid and generation."""
        self.requests = {}
        """The Instance of each requested run, by the request's uid."""
        self.plan_runs = {}
        """The name of each PlanRun, by its uid. A restored one has the name of the original."""
        self.approvals = set()
        """The uid of each request that was approved, with the uid of its Instance."""
        self.owed_cleanups = defaultdict(set)
        """By name and spec, the uids of the Instances that had the finalizer when deleted."""
        self.claims = defaultdict(list)
        """By Instance, each time and `Fate`."""
        self.kept = defaultdict(list)
        """By Instance, the time, name and value of each password or kept output written."""
        self.purges = defaultdict(list)
        """By Instance, when its user deleted those on purpose."""
        self.began = defaultdict(dict)
        """By run and step, when the controller first wrote its object or sent its command."""
        self.firings = {}
        """By the uid of the PlanRun."""
        self.tickets = {}
        """By the run of a `finally`, the input of the run that it follows."""
        self.readiness = defaultdict(list)
        """By Instance with checks, the time of each write of its status, and what `Ready` said."""
        self.probes = defaultdict(set)
        """The ids of their requests, by `--once` or `--stream`."""
        self.deletions = {}
        """By uid, when a user deleted each Instance."""
        self.handovers = 0
        """How often an Instance went from one shard to the other."""
        self.refused_removals = 0
        self.removed_definitions = set()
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

    def start_of(self, run):
        return min(self.began[run].values())

    def exclusive_runs(self):
        """By Instance, the runs that are not shared, oldest first."""
        runs = defaultdict(list)
        for run in sorted(self.began, key=self.start_of):
            if run.plan != SHARED:
                runs[run.instance].append(run)
        return runs

    def precedes_failover(self, run):
        """Whether the next run that is not shared is one that may have preempted it."""
        if run not in self.began or run.plan == SHARED:
            return False
        runs = (each for each in self.began if each.instance == run.instance)
        later = (each for each in runs if self.start_of(each) > self.start_of(run))
        following = min((e for e in later if e.plan != SHARED), key=self.start_of, default=None)
        return following is not None and following.plan == PREEMPTING

    def attempts_at(self, run, step):
        """They get the benefit of the doubt, if they came after the run's spec was asked for."""
        since = min(self.generations.get((run.instance, run.spec), {}).values(), default=0)
        name = f"{run.instance}-{step}"
        return [each for each in self.unanswered.values() if each.name == name and each.at > since]

    def _take(self, entry):
        about, code = entry.get("objectRef", {}), entry.get("responseStatus", {}).get("code", 0)
        at = datetime.fromisoformat(entry["requestReceivedTimestamp"]).timestamp()
        if "dryRun" in entry["requestURI"]:
            return
        if entry["verb"] == "delete":
            self._take_deletion(entry, about, at, code)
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
        step, mark, *ticket = URL(entry["requestURI"]).query.getall("command")
        if step in PROBES:
            self.probes[mark].add(entry["auditID"])
            return
        run = Run(*mark.split())
        self.began[run].setdefault(step, at)
        if ticket:
            [self.tickets[run]] = ticket
        started = self.commands[run][step]
        started[entry["auditID"]] = at
        if is_refused:
            del started[entry["auditID"]]

    def _take_deletion(self, entry, about, at, code):
        resource, name = about["resource"], about["name"]
        is_done, agent = 200 <= code < 300, entry["userAgent"]
        if resource == "customresourcedefinitions" and is_done:
            self.removed_definitions.add(name)
        elif resource == "customresourcedefinitions":
            self.refused_removals += 1
        elif resource == "instances" and agent == USERS and is_done:
            body = entry["responseObject"]
            self.deletions.setdefault(body.get("details", body["metadata"])["uid"], at)
        # A user's counts whatever the answer, since that of an earlier try may have been lost.
        elif resource == "secrets" and agent == USERS:
            self.purges[name.removesuffix("-kudo-kept")].append(at)
        elif resource == "persistentvolumeclaims" and agent == USERS:
            self.claims[name.removesuffix("-data")].append((at, Fate.GIVEN_UP))
        elif resource == "persistentvolumeclaims" and agent != ACCIDENTS and is_done:
            self.claims[name.removesuffix("-data")].append((at, Fate.DELETED))

    def _take_write(self, entry, about, at):
        body = entry.get("responseObject", {"kind": "Status"})
        is_ours = entry["user"]["username"] == CONTROLLER
        if body["kind"] == "PlanRun":
            self.plan_runs[body["metadata"]["uid"]] = body["metadata"]["name"]
        if body["kind"] == "PersistentVolumeClaim" and entry["responseStatus"]["code"] == 201:
            fate = Fate.MADE if is_ours else Fate.RESTORED
            self.claims[body["metadata"]["name"].removesuffix("-data")].append((at, fate))
        if is_ours:
            place = about["resource"], about.get("namespace", ""), about.get("name")
            self.touched[place] = entry["verb"]
            self._take_reaction(entry, body, at)
            self.handovers += well_known.SHARD_HOLDER in _asked(entry, "labels")
            for instance, name, value in _kept_in(body):
                self.kept[instance].append((at, name, value))
        elif entry["userAgent"] == USERS and body["kind"] in ("Instance", "PlanRun"):
            self._take_wish(entry, body, at)
        if body["kind"] in ("ConfigMap", "Deployment", "Job") and (run := run_of(body)):
            step = body["metadata"]["name"].removeprefix(f"{run.instance}-")
            self.versions[run][step].append(Version(at, body))
            if is_ours and MARK in _asked(entry, "annotations"):
                self.began[run].setdefault(step, at)

    def _take_reaction(self, entry, body, at):
        metadata = body.get("metadata", {})
        if body["kind"] == "PlanRun" and entry["verb"] == "create":
            [owner] = metadata["ownerReferences"]
            self.firings[metadata["uid"]] = Firing(
                at, owner["name"], owner["uid"], metadata["name"]
            )
        elif body["kind"] == "Instance" and "subresource" in entry["objectRef"]:
            conditions = body["status"].get("conditions", ())
            ready = (each["status"] for each in conditions if each["type"] == "Ready")
            self.readiness[metadata["name"]].append((at, next(ready, "")))

    def _take_wish(self, entry, body, at):
        metadata, spec = body["metadata"], body["spec"]
        if body["kind"] == "PlanRun" and "approved" in entry["requestObject"]["spec"]:
            self.approvals.add((metadata["uid"], spec["instanceUID"]))
        elif body["kind"] == "PlanRun":
            self.requests[metadata["uid"]] = spec["instance"]
        elif well_known.APPROVE in _asked(entry, "annotations"):
            [request] = json.loads(metadata["annotations"][well_known.APPROVE])
            self.approvals.add((request, metadata["uid"]))
        elif well_known.ACCEPT_LOSS in _asked(entry, "annotations"):
            self.claims[metadata["name"]].append((at, Fate.GIVEN_UP))
        elif entry["verb"] == "delete":
            if well_known.FINALIZER in metadata.get("finalizers", ()):
                self.owed_cleanups[metadata["name"], spec_of(body)].add(metadata["uid"])
        elif "parameters" in (asked := entry["requestObject"].get("spec", {})):
            wishes = self.generations[metadata["name"], spec_of(body)]
            wishes.setdefault((metadata["uid"], metadata["generation"]), at)
        elif "planExecution" in asked:
            self.requests[asked["planExecution"]["uid"]] = metadata["name"]


def _asked(entry, field):
    """The labels or annotations that a request has, if it is not a JSON patch."""
    request = entry.get("requestObject")
    return (isinstance(request, dict) and request.get("metadata", {}).get(field)) or {}


def _kept_in(body):
    """The Instance, name and value of each password or kept output that an object holds."""
    name, data = body.get("metadata", {}).get("name", ""), body.get("data", {})
    if body["kind"] == "ConfigMap" and "origin" in data:
        yield name.removesuffix("-done"), "kept output", data["origin"]
    if body["kind"] == "Secret" and "password" in data:
        instance = name.removesuffix("-login").removesuffix("-kudo-kept")
        yield instance, "password", data["password"]
