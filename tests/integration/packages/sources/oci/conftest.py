import itertools
import json
import re
import uuid
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from kudo_py.packages.sources.oci.artifact import MANIFEST, oci_digest
from tests.support.offline_cli import kudo  # noqa: F401 (a fixture)
from tests.support.samples.package import PUBLISHABLE, write_package


@pytest.fixture(autouse=True)
def docker_config(tmp_path, monkeypatch):
    """Where a login would be. No test sees the user's own."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    return tmp_path / "config.json"


@pytest.fixture
def web(tmp_path):
    """Writes the sample package to a new folder, in a version and with edits."""
    numbers = itertools.count()

    def write(version="1.0.0", *edits, **more):
        folder = tmp_path / f"web{next(numbers)}"
        return write_package(folder, PUBLISHABLE, ("1.0.0", version), *edits, **more)

    return write


@pytest.fixture
def repository(registry):
    return registry.reference(f"{uuid.uuid4().hex}/web")


@pytest.fixture
def push(kudo):
    """Gives the reference that is printed."""

    def run(*arguments):
        result = kudo("package", "push", *arguments)
        assert result.code == 0, result.err
        assert re.fullmatch(r"oci://\S+:\S+@sha256:[0-9a-f]{64}\n", result.out)
        return result.out.strip()

    return run


@pytest.fixture
def version_at(kudo):
    """Gives the name of the OperatorVersion that `install` would write."""

    def run(*arguments):
        result = kudo("install", *arguments, "--dry-run", "--skip-instance")
        assert result.code == 0, result.err
        return re.findall(r"operatorversion (\S+)", result.out)[-1]

    return run


@pytest.fixture
def refusal(kudo):
    def run(line, *arguments):
        result = kudo(*line.split(), *arguments)
        assert result.code == 255, result.out
        return result.err

    return run


@pytest.fixture
def plant(repository):
    """Pushes as another tool would. Keywords falsify what the manifest says of its layer."""
    root = re.sub("oci://([^/]+)", r"http://\1/v2", repository)

    def send(method, url, content=b"", kind="application/octet-stream"):
        request = Request(url, content, {"Content-Type": kind}, method=method)
        with build_opener(ProxyHandler({})).open(request) as answer:
            return answer.headers

    def blob(kind, content):
        location = send("POST", f"{root}/blobs/uploads/")["Location"]
        send("PUT", f"{location}&digest={oci_digest(content)}", content)
        return {"mediaType": kind, "digest": oci_digest(content), "size": len(content)}

    def run(tag, config, layer, content=b"layer", kind=MANIFEST, **layers_own):
        parts = {"config": blob(config, b"{}"), "layers": [blob(layer, content) | layers_own]}
        manifest = json.dumps({"schemaVersion": 2, "mediaType": kind, **parts}).encode()
        send("PUT", f"{root}/manifests/{tag}", manifest, kind)
        return f"{repository}:{tag}"

    return run
