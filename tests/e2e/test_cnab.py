"""An imported CNAB bundle, whose invocation image reports what it was given."""

import base64
import hashlib
from pathlib import Path

import kudo_py
from kudo_py.packages.importers.cnab.conversion import import_bundle
from kudo_py.packages.importers.writing import write_package
from tests.support.manifests import dummy, instance, operator_version, plan, plan_run, resource

BUNDLE = Path(__file__).parent / "packages/greeter/bundle.json"
PASSWORD = "it's $(GREETING) 4 you"


def greeter(**parameters):
    spec = {"operatorVersion": {"name": "greeter-1.0.0"}}
    return resource(
        "Instance", "db", spec=spec | {"parameters": {"password": PASSWORD, **parameters}}
    )


def run(space, action, name, **inputs):
    space.apply(plan_run(action, name, inputs=inputs))
    return space.wait_plan_run(name)


def test_a_bundle_from_install_to_uninstall(space, tmp_path):
    write_package(tmp_path, import_bundle(BUNDLE).files)
    space.apply(kudo_py.load_package(tmp_path).operator_version, greeter())
    installed = space.wait_ready().outputs
    assert installed["report"].split("\n") == [
        *("install", installed["cnabRevision"], "db", "greeter"),
        *("$(CNAB_ACTION) {{ 7 * 7 }} $$", "[80,443]", str(len(PASSWORD)), "1"),
    ]
    assert installed["long"].split() == [str(number) for number in range(1, 2001)]
    key = base64.b64decode(space.get("Secret", installed["key"])["data"]["value"])
    log = space.kubectl("logs", "job/db-install", "-c", "invocation").stdout
    assert len(key) == 200_000
    assert hashlib.sha256(key).hexdigest() in log

    space.apply(greeter(ports=[8080]))
    upgraded = space.wait_ready().outputs
    revision = upgraded["cnabRevision"]
    assert revision > installed["cnabRevision"]
    assert upgraded["report"].startswith(f"upgrade\n{revision}\n")
    assert (upgraded["ports"], upgraded["long"]) == ([8080], installed["long"])
    assert "deletionTimestamp" not in space.get("Secret", upgraded["key"])["metadata"]

    report = run(space, "status", "status").outputs["report"]
    assert report.startswith(f"io.cnab.status\n{revision}\n")

    crashed = run(space, "misbehave", "crash", fault="crash")
    assert "exited with code 3" in crashed.message
    assert len([name for name in space.names("Pod") if "misbehave" in name]) == 1
    assert run(space, "misbehave", "flood", fault="flood").reason == "OutputTooLarge"
    assert run(space, "misbehave", "leak", fault="leak").reason == "SecretInOutput"
    space.wait_for("Job", "db-misbehave", lambda job: job["status"].get("failed"))
    assert space.wait_ready().outputs["report"] == report

    space.delete()
    pod = space.wait_for("Pod", "", is_uninstalling)["metadata"]["name"]
    space.kubectl("exec", pod, "--", "busybox", "touch", "/cnab/app/outputs/seen", check=False)
    space.wait_gone()
    space.wait_gone("Secret", installed["key"])


def is_uninstalling(pod):
    return "uninstall" in pod["metadata"]["name"] and pod["status"]["phase"] == "Running"


def test_a_job_whose_files_nobody_reads_does_not_hold_up_the_next_run(space):
    job = """
        apiVersion: batch/v1
        kind: Job
        metadata: {name: maker}
        spec:
          template:
            spec:
              restartPolicy: Never
              volumes: [{name: out, emptyDir: {}}]
              containers:
                - name: main
                  image: busybox:1.37
                  command: [touch, /out/x]
                  volumeMounts: [{name: out, mountPath: /out}]
        """
    spec = {"resources": ["job.yaml"], "outputs": [{"name": "x", "file": "/out/x"}]}
    tasks = [
        {"name": "make", "kind": "Apply", "spec": spec},
        dummy("fail", wantErr=True, fatal=True),
    ]
    plans = {"deploy": plan("done"), "doomed": plan(["make", "fail"])}
    space.apply(operator_version({"job": job}, plans, tasks=tasks), instance())
    assert run(space, "doomed", "first").status == "FATAL_ERROR"
    assert run(space, "deploy", "next").status == "COMPLETE"
    assert space.get("Job", "maker")["status"]["succeeded"] == 1
