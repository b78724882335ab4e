"""The guide to a gated rolling restart, with each of its gates open and closed."""

import os

import pytest

from tests.support import processes
from tests.support.manifests import POD_STATE
from tests.support.pages import Page

VALKEY_CLI = """#!/bin/sh
echo "$POD" >> checked
if [ -e "loading-$POD" ]; then echo LOADING >&2; exit 1; fi
"""


@pytest.fixture
def page(space, tmp_path, monkeypatch):
    """Followed up to the approval. The pods' commands run as local processes."""
    program = tmp_path / "bin/valkey-cli"
    program.parent.mkdir()
    program.write_text(VALKEY_CLI)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    with processes.running_in(tmp_path, space.name):
        page = Page("guides/rolling-restart.md", space, tmp_path)
        page.follow(until="Approve the rest")
        yield page


def restarts(space):
    """How many pods the controller has deleted, by the API server's audit log."""
    return space.cluster.requests(space.name).count("delete pods")


def uids(space):
    return {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in space.list("Pod")}


def replaced(space, before):
    now = uids(space)
    return {name for name, uid in before.items() if now.get(name) != uid}


def wait_message(space, text):
    space.wait_for("PlanRun", "", lambda run: text in run["status"].get("message", ""))


def test_each_pod_restarts_once_and_all_but_the_first_after_the_approval(page, space, tmp_path):
    assert restarts(space) == 1
    before = uids(space)

    page.follow()

    assert replaced(space, before) == {"cache-1", "cache-0"}
    assert restarts(space) == 3
    assert (tmp_path / "checked").read_text().split() == ["cache-2", "cache-1", "cache-0"]


def test_no_pod_is_deleted_while_another_is_not_ready(page, space):
    before = uids(space)
    space.annotate("Pod", "cache-0", POD_STATE, "hold")
    space.wait_for("StatefulSet", "cache", lambda got: got["status"]["readyReplicas"] == 2)
    page.run("kudo plan approve --instance cache")
    wait_message(space, "all-ready")
    assert not replaced(space, before)

    hold = {"metadata": {"annotations": {POD_STATE: "hold"}}}
    space.patch("StatefulSet", "cache", {"spec": {"template": hold}})
    space.annotate("Pod", "cache-0", POD_STATE, "ready")
    wait_message(space, "pod-ready")
    assert replaced(space, before) == {"cache-1"}


def test_a_failed_check_stops_the_restart_and_a_retry_resumes_it(page, space, tmp_path):
    before = uids(space)
    (tmp_path / "loading-cache-1").touch()
    page.run("kudo plan approve --instance cache")
    [failed] = space.names("PlanRun")
    assert "LOADING" in space.wait_plan_run(failed).message
    assert replaced(space, before) == {"cache-1"}
    assert (tmp_path / "checked").read_text().split() == ["cache-2", *["cache-1"] * 4]

    (tmp_path / "loading-cache-1").unlink()
    page.run("kudo plan retry --instance cache")
    [retry] = space.names("PlanRun") - {failed}
    space.wait_reason("AwaitingApproval", retry)
    page.follow()
    assert replaced(space, before) == {"cache-1", "cache-0"}
    assert restarts(space) == 3
