"""`kudo test` where it needs real pods."""

from tests.support.samples import kuttl

TALKER = """
apiVersion: v1
kind: Pod
metadata: {name: talker, labels: {app: talker}}
spec:
  restartPolicy: Never
  containers: [{name: main, image: "busybox:1.37", command: [seq, "101", "120"]}]
"""


def test_kudos_own_cases_pass_unchanged(corpus, cluster, tmp_path):
    names = kuttl.kudos_suite(corpus, "e2e", tmp_path)
    done = kuttl.run(tmp_path, **kuttl.on(cluster))
    assert len(names) == 9
    assert (done.code, done.verdicts) == (0, dict.fromkeys(names, "PASS"))


def test_collectors_show_the_logs_of_pods(cluster, tmp_path):
    checks = """
        timeout: 1
        collectors: [{pod: talker, container: main}, {selector: app=talker, tail: 1}]
        commands: [{command: "false"}]
        """
    files = {
        "kudo-test.yaml": kuttl.suite("timeout: 120"),
        "cases/logs/00-pod.yaml": TALKER,
        "cases/logs/00-assert.yaml": "{apiVersion: v1, kind: Pod, status: {phase: Succeeded}}",
        "cases/logs/01-assert.yaml": kuttl.settings("TestAssert", checks),
    }
    done = kuttl.run(kuttl.write(tmp_path, files), **kuttl.on(cluster))
    assert done.code == 1
    assert [done.out.count(f"[pod/talker/main] {line}") for line in (101, 119, 120)] == [1, 1, 2]
