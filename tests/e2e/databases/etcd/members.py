"""An etcd Instance, as its administrator and its clients see it."""

import json
import re
from itertools import groupby

from tests.e2e.databases.database import Database
from tests.e2e.harness.stand_ins import ETCD, STATIC_BUSYBOX
from tests.support.manifests import resource

SMALL = {"storage": "600Mi", "snapshotStorage": "40Mi", "resources": "{requests: {cpu: 20m}}"}
WITH_TLS = "--endpoints=https://db:2379 --cacert=/tls/ca.crt --cert=/tls/tls.crt --key=/tls/tls.key"


class Etcd(Database):
    def __init__(self, space):
        super().__init__(space, "etcd")

    def install(self, **parameters):
        return super().install(**SMALL | parameters)

    def reinstall(self, *, without=()):
        """Returns when `deploy` has completed, which needs no quorum. `without` loses volumes."""
        self.uninstall()
        for member in without:
            self.space.kubectl("delete", "pvc", f"data-db-{member}-0")
        values = (f"-p{name}={value}" for name, value in SMALL.items())
        self.kudo("install", "etcd", *values)
        self.space.wait_status(lambda status: status.completed)

    def etcdctl(self, *arguments, member=0, **options):
        pod = f"db-{member}-0"
        return self.space.kubectl("exec", "-i", pod, "--", "etcdctl", *arguments, **options)

    def put(self, key, member=0):
        self.etcdctl("put", key, "yes", member=member)

    def keys(self, member=0):
        return self.etcdctl("get", "", "--prefix", "--keys-only", member=member).stdout.split()

    def everyones_keys(self):
        return [self.keys(member) for member in range(3)]

    def status(self, member=0):
        answer = self.etcdctl("endpoint", "status", "--write-out=json", member=member)
        return json.loads(answer.stdout)[0]["Status"]

    def members(self, member=0):
        """Each voter's ID and peer URL."""
        lines = self.etcdctl("member", "list", member=member).stdout.splitlines()
        rows = (line.split(", ") for line in lines)
        return {name: (id_, url) for id_, _, name, url, _, learns in rows if learns == "false"}

    def memberships(self):
        """The numbers of voters and learners that Raft has gone through, by a member's log."""
        log = self.space.kubectl("logs", "db-0-0").stdout
        changes = re.findall(r"configuration voters=\((.*?)\)(?: learners=\((.*?)\))?", log)
        counts = ((len(voters.split()), len(learners.split())) for voters, learners in changes)
        return [each for each, _ in groupby(counts)]

    def claims(self):
        claims = (claim["metadata"] for claim in self.space.list("PersistentVolumeClaim"))
        return {claim["name"]: claim["uid"] for claim in claims}

    def wait_settled(self):
        """Ready, with nothing left to do after a restore. It may be Stalled on the way there."""
        return self.space.wait_status(
            lambda status: (
                status.condition("Ready").status == "True"
                and not (status.active_run or status.outputs["seedRun"])
            )
        )

    def replace_members_after(self, duration):
        version = self.space.status().completed.operator_version
        triggers = self.space.get("OperatorVersion", version)["spec"]["triggers"]
        for trigger in triggers:
            if trigger["plan"] == "recovery":
                trigger["for"] = duration
        last = self.space.status().run.number
        self.space.patch("OperatorVersion", version, {"spec": {"triggers": triggers}})
        self.space.wait_status(lambda status: status.run.number > last)
        self.space.wait_ready()

    def writing_keys(self, connection=WITH_TLS, *, read_from=1, **options):
        put = f"etcdctl {connection} --command-timeout=10s put $n yes"
        return self.writing(ETCD.name, put, lambda: self.keys(read_from), **options)

    def start_pod(self, name, image, script, **options):
        """One of etcd's image also gets a shell, and the clients' certificate if there is one."""
        if image != ETCD.name:
            return super().start_pod(name, image, script, **options)
        security = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        mounts = [{"name": each, "mountPath": f"/{each}"} for each in ("tools", "tls")]
        common = {"securityContext": security, "volumeMounts": mounts}
        copy = "cp /bin/busybox /tools && /tools/busybox --install -s /tools"
        shell = {"name": "shell", "image": STATIC_BUSYBOX.name, "command": ["sh", "-c", copy]}
        command = ["/tools/sh", "-c", f"PATH=$PATH:/tools; {script}"]
        secret = {"secretName": options.get("secret", "db-client-tls"), "optional": True}
        spec = {
            "initContainers": [shell | common],
            "containers": [{"name": "main", "image": image, "command": command} | common],
            "volumes": [{"name": "tools", "emptyDir": {}}, {"name": "tls", "secret": secret}],
            "securityContext": {
                "runAsUser": 2000,
                "runAsNonRoot": True,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "nodeName": options.get("node"),
            "enableServiceLinks": False,
            "terminationGracePeriodSeconds": 1,
        }
        return self.space.apply(resource("Pod", name, "v1", spec=spec))

    def start_client(self, name="client", **options):
        """Returns a function that runs a shell command there."""
        self.start_pod(name, ETCD.name, "sleep inf", **options)
        self.space.wait_for("Pod", name, lambda pod: pod["status"]["phase"] == "Running")

        def run(command):
            script = f"PATH=$PATH:/tools; {command}"
            return self.space.kubectl("exec", name, "--", "/tools/sh", "-c", script, check=False)

        return run
