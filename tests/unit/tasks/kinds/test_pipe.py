"""A Pipe task's pod, and what becomes of its files."""

import pytest

from kudo_py.api.tasks import PipeEntry, Task, TaskSpec
from kudo_py.engine.objects.metadata import StandardMetadata
from kudo_py.tasks.kinds.pipe import pipes

METADATA = StandardMetadata("my-db", "app", "1", "deploy", "Main_Phase", "gen.keys", "uid")
MOUNT = {"name": "out", "mountPath": "/out/"}
MAKER = {"name": "make", "volumeMounts": [MOUNT], "securityContext": {"runAsUser": 7}}
SPEC = {"initContainers": [MAKER], "volumes": [{"name": "out", "emptyDir": {}}]}


def task(path="/out/a"):
    return Task(name="certs", kind="Pipe", spec=TaskSpec(pipe=(PipeEntry(file=path),)))


def pod(path="/out/a", **spec):
    return pipes.pod({"apiVersion": "v1", "kind": "Pod", "spec": SPEC | spec}, task(path), METADATA)


def artifact(content, kind="ConfigMap", **source):
    return pipes.artifact(PipeEntry(kind=kind, key="My-Key", **source), content, task(), METADATA)


def test_names_are_kudos():
    assert pod()["metadata"]["name"] == "mydb.deploy.mainphase.genkeys.certs.pipepod"
    assert (
        artifact(b"", file="/a")["metadata"]["name"] == "mydb.deploy.mainphase.genkeys.certs.mykey"
    )


def test_the_reader_sees_the_files_as_their_maker_does():
    [reader] = pod()["spec"]["containers"]
    assert (reader["volumeMounts"], reader["securityContext"]) == ([MOUNT], {"runAsUser": 7})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"path": "/output/a"}, "not under /out/"),
        ({"path": "/out/../etc/passwd"}, "/etc/passwd is not under"),
        ({"containers": [{"name": "x"}]}, "no `containers`"),
        ({"initContainers": [MAKER, MAKER]}, "one init container"),
        ({"initContainers": "make"}, "one init container"),
        ({"restartPolicy": "Never"}, "OnFailure"),
        ({"volumes": None}, "one emptyDir"),
        ({"volumes": [*SPEC["volumes"], {"name": "b", "emptyDir": {}}]}, "one emptyDir"),
    ],
)
def test_a_pod_of_another_shape_is_refused(changes, cause):
    with pytest.raises(pipes.PipeError, match=cause):
        pod(**changes)


def test_a_file_is_kept_as_bytes_under_its_own_name():
    assert artifact(b"\xff", file="/out/a.bin")["binaryData"] == {"a.bin": "/w=="}
    assert artifact(b"\xff", "Secret", file="/out/a.bin")["data"] == {"a.bin": "/w=="}


def test_an_env_file_gives_an_entry_a_line():
    content = b'\xef\xbb\xbfA="x=y" \r\n\n  # note\n B=\n'
    assert artifact(content, env_file="/out/e")["data"] == {"A": '"x=y" ', "B": ""}


@pytest.mark.parametrize("content", [b"A=1\nhunter2", b"A=1\nhunter2 x=1", b"A=hunter2\xff"])
def test_a_bad_env_file_is_refused_without_quoting_it(content):
    with pytest.raises(pipes.PipeError, match="/out/e is not") as caught:
        artifact(content, env_file="/out/e")
    assert "hunter2" not in str(caught.value)
