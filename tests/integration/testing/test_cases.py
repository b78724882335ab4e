"""What steps do, from one run of a suite with a case for each behaviour."""

import functools
import re
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from xml.etree import ElementTree

import pytest

from tests.support.samples import kuttl
from tests.support.samples.kuttl import script, settings, step
from tests.support.space import Space

BRIEF = settings("TestAssert", "timeout: 1") + "---\n"


def config_map(name, rest="", metadata=""):
    return f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, {metadata}}}, {rest}}}\n"


def several(*documents):
    return "---\n".join(documents)


def definition(kind, version="v1"):
    schema = "{openAPIV3Schema: {type: object}}"
    served = f"versions: [{{name: v1, served: true, storage: true, schema: {schema}}}]"
    return f"""
apiVersion: apiextensions.k8s.io/{version}
kind: CustomResourceDefinition
metadata: {{name: {kind.lower()}s.runner.example.com}}
spec:
  group: runner.example.com
  scope: Namespaced
  names: {{kind: {kind}, plural: {kind.lower()}s}}
  {served if version == "v1" else "version: v1"}
"""


def custom(kind):
    return f"{{apiVersion: runner.example.com/v1, kind: {kind}, metadata: {{name: a}}, odd: 1}}\n"


OLD_BUDGET = "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}\n"
PASSING = {
    "merges": {
        "00-make.yaml": config_map("a", "data: {keep: $NAMESPACE, drop: b}, unknownField: 1"),
        "01-patch.yaml": config_map("a", "data: {drop: null, add: c}"),
        "01-assert.yaml": config_map("a", "data: {keep: $NAMESPACE, add: c}"),
        "01-errors.yaml": config_map("a", "data: {drop: b}"),
    },
    "nameless": {
        "00-make.yaml": several(config_map("a"), config_map("b", "data: {k: v}")),
        "00-assert.yaml": "{apiVersion: v1, kind: ConfigMap, data: {k: v}}",
        "00-errors.yaml": "{apiVersion: v1, kind: Pod}",
    },
    "deletes": {
        "00-make.yaml": several(*map(config_map, "ab"), config_map("c", "", "labels: {k: v}")),
        "01-delete.yaml": several(
            step("""
                delete:
                - {apiVersion: v1, kind: ConfigMap, name: a}
                - {apiVersion: v1, kind: ConfigMap, name: absent}
                - {apiVersion: v1, kind: ConfigMap, labels: {k: v}}
                commands: [{script: "! kubectl get configmap a -n $NAMESPACE"}]
                """),
            config_map("a"),
        ),
        "01-assert.yaml": several(*map(config_map, "ab")),
        "01-errors.yaml": config_map("c"),
        # Its controller replaces kube-root-ca.crt at once.
        "02-delete-all.yaml": step("delete: [{apiVersion: v1, kind: ConfigMap}]"),
        "02-errors.yaml": several(*map(config_map, "ab")),
    },
    "waits": {
        "00-make.yaml": config_map("old"),
        "01-later.yaml": script("""
            n="-n $NAMESPACE"
            (kubectl create configmap new $n; kubectl delete configmap old $n) &
            """),
        "01-assert.yaml": config_map("new"),
        "01-errors.yaml": config_map("old"),
    },
    "commands": {
        "00-run.yaml": step("""
            commands:
            - {command: kubectl create configmap a, namespaced: true}
            - {script: 'test "$(own-tool)" = mine && test -e 00-run.yaml'}
            - {script: 'test "$KUBECONFIG" -ef ../../kubeconfig'}
            - {command: kubectl config set-context --current --namespace=default}
            """),
        "00-assert.yaml": config_map("a"),
    },
    "assert-commands": {
        "00-assert.yaml": settings(
            "TestAssert", "commands: [{script: 'test -e second || ! touch second'}]"
        )
    },
    "setup": {
        "00-make.yaml": custom("Widget"),
        "00-assert.yaml": several(
            config_map("from-manifest", "", "namespace: default"),
            config_map("from-default", "", "namespace: default"),
        ),
    },
    "new-kinds": {
        "00-make.yaml": several(definition("Gadget", "v1beta1"), custom("Gadget")),
        "00-assert.yaml": custom("Gadget"),
    },
    "removed-versions": {
        "00-make.yaml": OLD_BUDGET,
        "01-delete.yaml": step(
            "delete: [{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, name: a}]"
        ),
        "01-errors.yaml": OLD_BUDGET,
    },
    "url": {
        "00-make.yaml": step("apply: [$SERVED/served.yaml]"),
        "00-assert.yaml": config_map("served"),
    },
}
COLLECTING = """
    timeout: 1
    collectors: [{command: echo seen in $NAMESPACE}, {command: "false"}, {type: events, pod: b}]
    """
FAILING = {
    "differs": (
        {
            "00-make.yaml": config_map("a", 'data: {count: "1", other: x}'),
            "00-assert.yaml": BRIEF + config_map("a", "data: {count: 1}"),
            "01-never.yaml": script("touch reached"),
        },
        '00-assert.yaml:5: ConfigMap a differs:\ndata.count is "1", not 1\n--- expected',
    ),
    "absent": (
        {"00-assert.yaml": several(settings("TestAssert", COLLECTING), config_map("a"))},
        "00-assert.yaml:6: There is no ConfigMap a in kuttl-test-",
    ),
    "present": (
        {
            "00-make.yaml": config_map("a"),
            "00-assert.yaml": BRIEF,
            "00-errors.yaml": config_map("a"),
        },
        "00-errors.yaml:1: ConfigMap a matches, and must not.",
    ),
    "present-in-a-removed-version": (
        {"00-make.yaml": OLD_BUDGET, "00-assert.yaml": BRIEF, "00-errors.yaml": OLD_BUDGET},
        "PodDisruptionBudget a matches, and must not.",
    ),
    "asserted-in-a-removed-version": (
        {"00-make.yaml": OLD_BUDGET, "00-assert.yaml": BRIEF + OLD_BUDGET},
        "in policy/v1beta1. Write it for policy/v1.",
    ),
    "command": (
        {
            "00-make.yaml": step("""
                commands:
                - {script: 'printf "\\033[2J no luck"; exit 3'}
                - {command: touch reached}
                """)
        },
        "exited with 3.\n  \ufffd[2J no luck",
    ),
    "refused": ({"00-make.yaml": config_map("A_B")}, "00-make.yaml:1: Cannot apply ConfigMap A_B"),
    "misspelt": (
        {"00-assert.yaml": BRIEF, "00-errors.yaml": "{apiVersion: v1, kind: Configmap}"},
        'does not serve Configmap in v1. Did you mean "ConfigMap"?',
    ),
    "held": (
        {
            "00-make.yaml": config_map("a", "", "finalizers: [example.com/hold]"),
            "01-delete.yaml": step("delete: [{apiVersion: v1, kind: ConfigMap, name: a}]"),
            "01-assert.yaml": BRIEF,
        },
        "01-delete.yaml:3: ConfigMap a is still there after 1 s. Finalizers: example.com/hold.",
    ),
    "broken": (
        {"00-never.yaml": script("touch reached"), "01-make.yaml": "a: b: c"},
        "01-make.yaml, line 1: not valid YAML",
    ),
    "no-url": (
        {"00-make.yaml": step("apply: [$SERVED/gone.yaml]")},
        "gone.yaml: the server answered 404",
    ),
}
SUITE = """
    crdDir: crds
    manifestDirs: [manifests]
    commands:
    - {command: kubectl create configmap from-$NAMESPACE}
    - {command: sleep 600, background: true}
    timeout: 120
    reportFormat: XML
    artifactsDir: out/put
    """


@pytest.fixture(scope="module")
def done(cluster, tmp_path_factory):
    cases = PASSING | {name: files for name, (files, _) in FAILING.items()}
    files = {f"cases/{case}/{name}": text for case in cases for name, text in cases[case].items()}
    files |= {
        "kudo-test.yaml": kuttl.suite(SUITE),
        "crds/widget.yml": definition("Widget"),
        "manifests/deep/a.json": config_map("from-manifest"),
        "manifests/notes.txt": "Not YAML: at: all",
        "bin/own-tool": "#!/bin/sh\necho mine",
        "served.yaml": config_map("served"),
    }
    folder = kuttl.write(tmp_path_factory.mktemp("suite"), files)
    before = cluster.kubeconfig.read_bytes()
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        result = kuttl.run(folder, SERVED=address, no_proxy="127.0.0.1", **kuttl.on(cluster))
        server.shutdown()
    assert cluster.kubeconfig.read_bytes() == before
    result.folder = folder
    result.report = ElementTree.parse(folder / "out/put/kuttl-test.xml").getroot()
    return result


def log_of(done, case):
    return done.report.find(f".//testcase[@name='{case}']/system-out").text


@pytest.mark.parametrize("case", PASSING)
def test_it_passes(done, case):
    assert done.verdicts[case] == "PASS", done.out


@pytest.mark.parametrize("case", FAILING)
def test_it_fails_and_says_why(done, case):
    assert done.verdicts[case] == "FAIL"
    assert FAILING[case][1] in done.report.find(f".//testcase[@name='{case}']/failure").text
    assert not (done.folder / "cases" / case / "reached").exists()


def test_the_summary_has_the_diff_and_the_count(done):
    assert done.code == 1
    assert "\ndiffers failed in step 0-make\n    After 1 s:\n" in done.out
    assert '    -  count: 1\n    +  count: "1"\n' in done.out
    assert done.out.endswith(f"FAIL: {len(FAILING)} failed, {len(PASSING)} passed\n")
    assert "\x1b" not in done.out


def test_the_report_is_junit(done):
    (suite,) = done.report
    counts = (str(len(PASSING) + len(FAILING)), str(len(FAILING)))
    assert (done.report.tag, suite.tag, suite.get("name")) == ("testsuites", "testsuite", "cases")
    assert {(each.get("tests"), each.get("failures")) for each in (done.report, suite)} == {counts}
    assert suite.find("testcase[@name='merges']").get("assertions") == "2"


def test_collectors_run_on_failure_and_one_that_fails_stops_no_other(done):
    log = log_of(done, "absent")
    assert re.search(r"\| seen in kuttl-test-.*collector failed.*no events in", log, re.S)
    assert "events" not in log_of(done, "merges")


def test_the_cases_leave_nothing(done, cluster):
    default = Space(cluster, "default")
    names = re.findall(r"Namespace (kuttl-test-[a-z]+-[a-z]+) created", done.out)
    assert len(set(names)) == len(PASSING) + len(FAILING) - 2  # Two could not be read.
    for name in names:
        left = default.get("Namespace", name)
        assert left is None or left["status"]["phase"] == "Terminating"
    default.wait_gone("CustomResourceDefinition", "gadgets.runner.example.com")
    assert not (done.folder / "kubeconfig").is_symlink()
