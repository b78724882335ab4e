"""A real OCI registry on loopback: Debian's docker-registry."""

import json
import re
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kudo_py.sandbox.processes import ProcessGroup
from tests.support.servers import debian

USER, PASSWORD = "ada", "s3cret"
_HTPASSWD = f"{USER}:$2b$04$NJRsAqVbTrS9ONzrNmav.epI589tv.fMyC4escNtxgIycg6Qv9asa\n"
_PROGRAM = "docker-registry"
_START_SECONDS = 120


@dataclass(frozen=True)
class Registry:
    host: str
    """With its port."""
    storage: Path

    def reference(self, repository):
        return f"oci://{self.host}/{repository}"

    def stored(self, digest):
        """The file that holds a blob or a manifest."""
        name = digest.removeprefix("sha256:")
        return self.storage / "docker/registry/v2/blobs/sha256" / name[:2] / name / "data"


def htpasswd(folder):
    """The `auth` that admits USER with PASSWORD."""
    (folder / "htpasswd").write_text(_HTPASSWD)
    return {"htpasswd": {"realm": "tests", "path": str(folder / "htpasswd")}}


@contextmanager
def serving(folder, *, auth=None, tls=None):
    """`auth` is that section of its configuration, and `tls` a `KeyPair`."""
    http = {"addr": "127.0.0.1:0"}
    if tls:
        http["tls"] = {"certificate": str(tls.certificate), "key": str(tls.key)}
    storage = {"filesystem": {"rootdirectory": str(folder / "storage")}}
    settings = {"version": "0.1", "storage": storage, "http": http}
    (folder / "config.json").write_text(json.dumps(settings | ({"auth": auth} if auth else {})))
    command = [debian.program(_PROGRAM, _PROGRAM), "serve", str(folder / "config.json")]
    with ProcessGroup(folder) as group:
        group.start("registry", command, environment={})  # REGISTRY_* would override the file.
        yield Registry(_address(group), folder / "storage")


def _address(group):
    deadline = time.monotonic() + _START_SECONDS
    log = group.log_of("registry")
    while not (found := re.search(r'listening on (127\.0\.0\.1:\d+)[,"]', log.read_text())):
        group.check()
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.02)
    return found[1]
