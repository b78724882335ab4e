import base64
import re

import pytest

from kudo_py.api.names import is_valid_name
from kudo_py.api.tasks import Task, TaskOutput
from kudo_py.engine.base.outcome import Waiting
from kudo_py.engine.runs.starting import run_id
from kudo_py.tasks.kinds.apply import job_outputs
from kudo_py.tasks.kinds.apply.job_outputs import READER, FinishedPod, JobError

RUNNING = {"running": {}}


def entry(name="x", file="/out/x", **fields):
    return TaskOutput(name=name, file=file, **fields)


def job(restart="Never"):
    mounts = [{"name": "a", "mountPath": "/out/"}, {"name": "b", "mountPath": "/out/deep"}]
    main = {"name": "main", "volumeMounts": mounts, "securityContext": {"runAsUser": 7}}
    return {"spec": {"template": {"spec": {"restartPolicy": restart, "containers": [main]}}}}


def ended(code):
    return {"terminated": {"exitCode": code}}


def test_the_reader_mounts_the_innermost_volume_of_each_file():
    body = job_outputs.with_reader(job(), [entry(file="/out/deep/x"), entry(file="/out/deep/y")])
    _, reader = body["spec"]["template"]["spec"]["containers"]
    assert reader["volumeMounts"] == [{"name": "b", "mountPath": "/out/deep"}]
    assert reader["securityContext"] == {"runAsUser": 7}


@pytest.mark.parametrize(
    ("body", "file", "message"),
    [
        (job("OnFailure"), "/out/x", "restartPolicy Never"),
        (job(), "/outer/x", "none of the Job's volumes"),
        (job(), "/out/../x", "none of the Job's volumes"),
    ],
)
def test_a_job_whose_files_cannot_be_read(body, file, message):
    with pytest.raises(JobError, match=message):
        job_outputs.with_reader(body, [entry(file=file)])


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ({}, Waiting("")),
        ({"main": RUNNING, READER: RUNNING}, Waiting("")),
        ({"main": ended(0), READER: {"waiting": {}}}, Waiting("")),
        ({"main": ended(0), READER: ended(0)}, Waiting("")),
        ({"main": ended(0), READER: RUNNING}, FinishedPod("p", "u", succeeded=True)),
        (
            {"main": ended(0), "side": ended(2), READER: RUNNING},
            FinishedPod("p", "u", succeeded=False),
        ),
    ],
)
def test_files_are_read_once_only_the_reader_is_left(states, expected):
    statuses = [{"name": name, "state": state} for name, state in states.items()]
    pod = {"metadata": {"name": "p", "uid": "u"}, "status": {"containerStatuses": statuses}}
    assert job_outputs.finished_pod_in({"items": [pod]}) == expected


@pytest.mark.parametrize(
    ("type_name", "content", "value"),
    [
        ("", b"\xef\xbb\xbf no\r\n", "no"),
        ("integer", b"42\n", 42),
        ("boolean", b"false", False),
        ("map", b'{"a": [1, "2"]}', {"a": [1, "2"]}),
    ],
)
def test_a_file_and_a_default_are_read_as_their_type(type_name, content, value):
    declared = entry(type=type_name, default=value)
    for each in (content, job_outputs.default_of(declared)):
        assert repr(job_outputs.value_in(declared, each)) == repr(value)


@pytest.mark.parametrize(
    ("type_name", "content", "message"),
    [
        ("", b"hunter2\xff", "not UTF-8"),
        ("", b"hunter2" * 3000, "over 16 KiB"),
        ("integer", b"hunter2", "not a valid integer"),
    ],
)
def test_a_file_that_status_cannot_take_is_not_quoted(type_name, content, message):
    failure = job_outputs.value_in(entry(type=type_name), content)
    assert message in failure.message
    assert "hunter2" not in failure.message
    assert failure.final


def test_each_secret_output_has_a_secret_of_its_own():
    names = ["a-b", "a_b", "a.b", "A-b", "_", "x" * 253]
    secrets = [job_outputs.secret_for(entry(name), b"\xff\n", "db") for name in names]
    found = [each["metadata"]["name"] for each in secrets]
    assert found[0] == "db-output-a-b"
    assert len(set(found)) == len(names)
    assert all(is_valid_name(name.removeprefix("db-output-").lstrip("-")) for name in found)
    assert base64.b64decode(secrets[0]["data"]["value"]) == b"\xff\n"
    assert job_outputs.secret_for(entry(), bytes(2**20 + 1), "db").reason == "OutputTooLarge"


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([entry(), entry()], "twice"),
        ([entry("a b")], "cannot name an output"),
        ([entry(value="1")], "exactly one"),
        ([entry(file="", value="1", secret=True)], "no `secret`"),
        ([entry(type="int")], "unknown type"),
        ([entry(type="integer", default="many")], "must be an integer"),
    ],
)
def test_mistakes(entries, message):
    [problem] = job_outputs.problems(Task.model_validate({"spec": {"outputs": entries}}))
    assert message in problem


def test_a_run_id_is_a_ulid_that_sorts_by_run():
    ids = [run_id("2016-07-30T22:36:16Z", number, f"uid-{number}") for number in range(1, 40)]
    assert ids == sorted(set(ids))
    assert all(re.fullmatch("[0-9A-HJKMNP-TV-Z]{26}", each) for each in ids)
    digits = str.maketrans("ABCDEFGHJKMNPQRSTVWXYZ", "ABCDEFGHIJKLMNOPQRSTUV")
    assert int(ids[0][:10].translate(digits), 32) == 1469918176001
    assert run_id("2016-07-30T22:36:16Z", 1, "another") != ids[0]
