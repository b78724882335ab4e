"""`--wait`."""

import json
import os
import pty
import signal
import termios
from contextlib import suppress

import click
import pytest

from tests.support.cluster import PATIENCE
from tests.support.manifests import (
    FAIL,
    READY,
    claim,
    config_map,
    instance,
    operator_version,
    plan,
    workload,
)
from tests.support.samples import volumes
from tests.support.streams import read_until

WAIT = f"--wait --wait-time {PATIENCE}"


def test_it_waits_for_this_change_and_not_the_last(kudo, space, cluster, package):
    kudo("install --instance db --wait", package())
    with cluster.controller.down():  # The status still says Ready.
        update = kudo.start(f"update --instance db {WAIT} -p state=hold")
        read_until(update.stderr, "Is one running?")

    read_until(update.stdout, "Step main/server [IN_PROGRESS] (Deployment db")
    assert update.poll() is None
    space.steer("db", READY)
    assert update.stdout.read().endswith(f"instance {space.name}/db ready\n")
    assert update.wait() == 0


def test_a_failed_plan_ends_the_wait_and_a_fix_is_not_mistaken_for_it(kudo, space):
    job = workload("Job", state="{{ params.state }}", spec="backoffLimit: 0")
    space.apply(operator_version({"job": job}, parameters=[{"name": "state"}]))
    space.apply(instance(state=READY))
    space.wait_ready()

    message = kudo.error("update --instance db --wait --wait-time 0 -p state=fail")
    assert message.startswith('Error: Plan "deploy" failed: ')
    assert "Job db" in message
    assert kudo.error("plan status --instance db --wait") == message
    assert kudo("update --instance db --wait -p state=ready")[-2] == "Plan deploy [COMPLETE]"


def test_a_timeout_says_what_it_waited_for(kudo, space, package):
    kudo("install --instance db -p image=nowhere.invalid/web", package())
    space.wait_message("ImagePullBackOff")

    message = kudo.error("update --instance db --wait --wait-time 2 -p image=nowhere.invalid/web")
    assert 'Gave up waiting for Instance "db" after 2 s' in message
    assert "ImagePullBackOff" in message
    assert "after 1 s" in kudo.error("plan status --instance db --wait --wait-time 1")

    out, err = kudo.start("plan status --instance db --wait -o json").communicate(timeout=PATIENCE)
    assert json.loads(out)["run"]["status"] == "IN_PROGRESS"
    assert "Warning: With -o the status is printed at once" in err


def test_a_wait_ends_quietly_on_ctrl_c_and_loudly_when_overruled(kudo, space, package):
    install = kudo.start(f"install --instance db {WAIT} -p state=hold", package())
    read_until(install.stdout, "Step main/server [IN_PROGRESS]")
    watcher = kudo.start("plan status --instance db --wait")
    read_until(watcher.stdout, "Step main/server [IN_PROGRESS]")

    watcher.send_signal(signal.SIGINT)
    assert watcher.communicate()[1].strip() == ""
    assert watcher.returncode == 130

    space.patch("Instance", "db", {"spec": {"parameters": {"state": READY}}})
    assert "changed by someone else" in kudo.error_of(install)


def test_on_a_terminal_the_tree_is_redrawn_in_place(kudo, space, package):
    folder = package(("- name: main", '- name: "[bold]\\e[2J"'))
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (40, 200))
    install = kudo.start(
        f"install --instance db {WAIT} -p state=hold",
        folder,
        stdout=terminal,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "200"},
    )
    os.close(terminal)
    drawn = b""
    with os.fdopen(screen, "rb", buffering=0) as output:
        while "└── Step server [IN_PROGRESS]" not in click.unstyle(drawn.decode(errors="ignore")):
            drawn += output.read(4096)
        space.steer("db", READY)
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := output.read(4096):
                drawn += chunk

    assert install.wait() == 0
    assert b"\x1b[2J" not in drawn
    _, cursor_up, last_frame = drawn.decode().rpartition("\x1b[1A")
    assert cursor_up
    assert click.unstyle(last_frame).splitlines() == [
        "Plan deploy (serial strategy) [COMPLETE]",
        r"└── Phase [bold]\x1b[2J (serial strategy) [COMPLETE]",
        "    ├── Step config [COMPLETE]",
        "    └── Step server [COMPLETE]",
        f"instance {space.name}/db ready",
    ]


def test_uninstall_names_what_blocks_it_and_what_is_kept(kudo, space):
    templates = {"settings": config_map(), "data": claim()}
    space.apply(operator_version(templates), instance())
    space.wait_ready()
    space.patch("ConfigMap", "db", {"metadata": {"finalizers": ["example.com/hold"]}})

    uninstall = kudo.start(f"uninstall --instance db {WAIT}")
    said = read_until(uninstall.stdout, "example.com/hold")
    assert "Waiting for ConfigMap db" in said
    space.patch("ConfigMap", "db", {"metadata": {"finalizers": None}})

    assert uninstall.stdout.read().endswith("yourself: PersistentVolumeClaim db\n")
    assert uninstall.wait() == 0
    assert space.names("PersistentVolumeClaim") == {"db"}


def test_uninstall_spares_the_pod_that_keeps_a_deleted_claim(kudo, space):
    volumes.install(space, "set")
    space.delete("PersistentVolumeClaim", "data-db-0")
    volumes.stalled(space, "ClaimTerminating")
    assert "Nothing was uninstalled" in kudo.error("uninstall --instance db")
    space.annotate("Instance", "db", "kudo.dev/accept-loss", "data-db-0")
    kudo("uninstall --instance db")
    space.wait_gone()


@pytest.mark.parametrize("has_cleanup", [False, True])
def test_uninstall_does_not_wait_for_a_deleted_operator_version(kudo, space, has_cleanup):
    plans = {"deploy": plan("done")} | ({"cleanup": plan("done")} if has_cleanup else {})
    space.apply(operator_version({}, plans), instance())
    space.wait_ready()
    space.delete("OperatorVersion", "app-1")
    space.wait_message("Waiting for OperatorVersion")

    out, err = kudo.start(f"uninstall --instance db {WAIT}").communicate(timeout=PATIENCE)
    assert out == "instance.kudo.dev/v1beta1/db deleted\n"
    assert ('"cleanup" plan cannot run' in err) == has_cleanup


def test_a_failed_cleanup_fails_uninstall(kudo, space):
    templates = {"job": workload("Job", state=FAIL, spec="backoffLimit: 0")}
    plans = {"deploy": plan("done"), "cleanup": plan("job")}
    space.apply(operator_version(templates, plans), instance())
    space.wait_ready()

    assert 'Plan "cleanup" failed' in kudo.error("uninstall --instance db --wait")
