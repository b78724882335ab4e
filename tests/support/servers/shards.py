"""Shards, installed as the manual says, and who did what according to the audit log."""

import base64
import json
import re
import shutil
from operator import itemgetter

from kudo_py.api import well_known
from tests.support.paths import REPOSITORY
from tests.support.servers.installed import Replica, kubeconfig_as, token_of

DEFAULT = ""


def write_shard(key, folder):
    """The folder of the kustomization in docs/administration/sharding.md."""
    for name in ("deploy", "crds"):
        shutil.copytree(REPOSITORY / name, folder / name, dirs_exist_ok=True)
    [example] = re.findall(
        r"```yaml\n(.*?)```",
        (REPOSITORY / "docs/administration/sharding.md").read_text(),
        re.DOTALL,
    )
    (folder / key).mkdir()
    (folder / key / "kustomization.yaml").write_text(example.replace("blue", key))
    return folder / key


def install_shard(system, key, folder):
    """Returns what kubectl says it applied."""
    return system.kubectl("apply", "-k", write_shard(key, folder), "-o", "name").stdout.split()


class Shard(Replica):
    """A replica with a token of its own, by which the audit log tells it from the others."""

    def __init__(self, system, key):
        token = token_of(system)
        super().__init__(system.cluster, kubeconfig_as(system, {"token": token}), key)
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        self.credential = f"JTI={claims['jti']}"


def writes(space, shards):
    """The shard, resource, name and code of each write that worked, in order. Not of events."""
    keys = {shard.credential: key for key, shard in shards.items()}
    lines = space.cluster.control_plane.audit_log.read_text().split("\n")[:-1]
    entries, found = [json.loads(line) for line in lines if space.name in line], []
    # A line is written as a request ends, by when another shard may have acted on its effect.
    for entry in sorted(entries, key=itemgetter("requestReceivedTimestamp")):
        about, extra = entry.get("objectRef", {}), entry["user"].get("extra", {})
        [credential] = extra.get("authentication.kubernetes.io/credential-id", [""])
        resource = "/".join(filter(None, (about.get("resource"), about.get("subresource"))))
        is_write = entry["verb"] not in ("get", "list", "watch") or resource == "pods/exec"
        code = entry["responseStatus"]["code"]
        if credential in keys and is_write and code < 300 and resource != "events":
            found.append((keys[credential], resource, about.get("name"), code))
    return found


def labelled(manifest, key):
    return manifest | {"metadata": manifest["metadata"] | {"labels": {well_known.SHARD_KEY: key}}}


def relabel(space, key, name="db", kind="Instance"):
    space.patch(kind, name, {"metadata": {"labels": {well_known.SHARD_KEY: key or None}}})


def holder_of(body):
    return body["metadata"].get("labels", {}).get(well_known.SHARD_HOLDER, DEFAULT)


def wait_held(space, key, name="db"):
    space.wait_for("Instance", name, lambda body: holder_of(body) == key)


def move(space, key, name="db"):
    relabel(space, key, name)
    wait_held(space, key, name)
