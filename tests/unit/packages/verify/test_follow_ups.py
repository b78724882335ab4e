"""`concurrency`, `finally` and `failure` in `verify`, `render` and flavours."""

import json

import pytest

from kudo_py import render_package, verify_package
from tests.support.manifests import config_map, plan, workload

TEMPLATES = {
    "config": config_map(),
    "job": workload("Job", "dump"),
    "note": config_map("note", "{{ failure.step }}: {{ failure.reason }}"),
    "typo": config_map("note", "{{ failure and failure.mesage }}"),
}


def package(folder, **plans):
    plans = {"deploy": plan("config", "job")} | plans
    used = {step["name"] for each in plans.values() for step in each["phases"][0]["steps"]}
    (folder / "templates").mkdir(parents=True)
    for name in used:
        (folder / "templates" / f"{name}.yaml").write_text(
            TEMPLATES[name].replace("\n" + " " * 8, "\n")
        )
    tasks = [{"name": n, "kind": "Apply", "spec": {"resources": [f"{n}.yaml"]}} for n in used]
    operator = {"name": "app", "operatorVersion": "1.0.0", "kubernetesVersion": "1.30.0"}
    operator |= {"templateEngine": "jinja", "tasks": tasks, "plans": plans}
    (folder / "operator.yaml").write_text(json.dumps(operator, indent=1))
    (folder / "params.yaml").write_text("parameters: []")
    return folder


def errors(folder):
    return [str(each) for each in verify_package(folder).errors]


def test_a_shared_plan_may_run_the_job_of_a_lifecycle_plan_and_change_none_of_its_objects(tmp_path):
    assert errors(package(tmp_path / "a", backup=plan("job", concurrency="shared"))) == []
    [error] = errors(package(tmp_path / "b", backup=plan("config", concurrency="shared")))
    assert 'config.yaml: Plan "backup" is `shared`, so it may not change ConfigMap' in error


def test_an_on_failure_plan_is_rendered_with_a_failure(tmp_path):
    folder = package(tmp_path, backup=plan("job", onFailure=["tell"]), tell=plan("note"))
    assert errors(folder) == []
    [note] = render_package(folder, plan="tell")
    assert note["data"] == {"value": "unknown: unknown"}


def test_a_finally_plan_must_expect_a_success(tmp_path):
    backup = plan("job", onFailure="tell", **{"finally": "tell"})
    [error] = errors(package(tmp_path, backup=backup, tell=plan("note")))
    assert "note.yaml:8" in error
    assert "failure" in error


@pytest.mark.parametrize(
    ("plans", "problem"),
    [
        ({"tell": plan("typo")}, 'Did you mean "message"'),
        ({"backup": plan("job", concurrency="parallel")}, '"exclusive", "shared" or "preempt"'),
        ({"backup": plan("job", **{"finally": "deplyo"})}, 'Did you mean "deploy"'),
    ],
)
def test_a_mistake_is_found(tmp_path, plans, problem):
    [error] = errors(package(tmp_path, **plans))
    assert problem in error


def test_a_flavour_can_change_how_an_inherited_plan_runs(tmp_path):
    package(tmp_path / "base", backup=plan("config"))
    (tmp_path / "own").mkdir()
    operator = {"name": "own", "operatorVersion": "1.0.0", "extends": {"package": "../base"}}
    operator["plans"] = {"backup": {"concurrency": "shared", "finally": "backup"}}
    (tmp_path / "own" / "operator.yaml").write_text(json.dumps(operator))
    found = "\n".join(errors(tmp_path / "own"))
    assert "own/operator.yaml:1" in found
    assert "names the plan itself" in found
