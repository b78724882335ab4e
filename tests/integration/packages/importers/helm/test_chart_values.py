"""Values reach a chart as they do with helm's own flags and files."""

import pytest

from kudo_py import kyaml
from tests.support.samples.charts import helm, write_chart

DEFAULTS = "{size: 1, same: 2000000, limits: {}, list: [], text: hello, replicas: 1}"
TEMPLATE = """all: {{ print .Values | quote }}
  text: {{ tpl .Values.text . | quote }}
  compared: "{{ gt .Values.replicas 1.0 }}"
"""


@pytest.fixture
def both(imported, render, tmp_path):
    """What kudo and helm give for a values file and flags."""
    chart = write_chart(tmp_path / "chart", TEMPLATE, {"values.yaml": DEFAULTS})
    package = imported(chart)

    def run(text, *flags, for_helm=()):
        (file := tmp_path / "values.yaml").write_text(text)
        ours = render(package, "-P", file, *(f"-p{each}" for each in flags))[0]
        output = helm("template", chart, "-f", file, *(f"--set={e}" for e in for_helm or flags))
        return ours["data"], kyaml.load_all(output, source="helm")[0]["data"]

    return run


def test_a_large_integer_is_one_from_a_flag_and_a_float_from_a_file(both):
    flags = "size=10485760", "same=2000000", r"limits.a\.b=-3000000"
    ours, helms = both("limits: {file: 4000000}\nreplicas: 2", *flags)
    assert ours == helms
    assert "size:10485760" in ours["all"] and "file:4e+06" in ours["all"]

    ours, helms = both("", "list=[{max: 5000000}, a]", for_helm=["list[0].max=5000000,list[1]=a"])
    assert ours == helms


def test_braces_with_no_keys_are_a_list_as_for_helm(both):
    ours, helms = both("", "limits.hosts={a,b:80,1}", "limits.one={true}")
    assert ours == helms and "hosts:[a b:80 1]" in ours["all"]

    ours, helms = both("", "limits.map={a: b}", for_helm=["limits.map.a=b"])
    assert ours == helms


def test_an_instance_for_git_has_no_null_that_kubectl_would_drop(kudo, imported, tmp_path):
    files = {"values.yaml": "limits: {cpu: 1, memory: 2}"}
    package = imported(write_chart(tmp_path / "chart", "a: b", files))
    done = kudo("install", package, "-p", "limits.cpu=null", "--dry-run", "-o", "yaml")
    instance = kyaml.load_all(done.out, source="the output")[-1]
    assert instance["spec"]["parameters"] == {"limits": "cpu: null\n"}


def test_a_values_file_may_have_keys_of_its_own(both):
    text = "x-common: &c {a: b}\nlimits: *c\nstage: prod\nmine: {a: 1}\ntext: '{{ .Values.stage }}'"
    ours, helms = both(text)
    assert ours == helms and ours["text"] == "prod"

    ours, helms = both(text, "stage=dev", "mine.b=7000000")
    assert ours == helms and ours["text"] == "dev"


def test_a_typo_is_refused_in_a_flag_and_pointed_out_in_a_file(kudo, imported, tmp_path):
    package = imported(write_chart(tmp_path / "chart", TEMPLATE, {"values.yaml": DEFAULTS}))
    done = kudo("package", "render", package, "-p", "replicaz=2")
    assert done.code and 'Did you mean "replicas"' in done.err

    (file := tmp_path / "values.yaml").write_text("replicaz: 2")
    done = kudo("package", "render", package, "-P", file)
    assert not done.code and 'Did you mean "replicas"' in done.err


def test_a_chart_that_fails_for_want_of_a_lookup_is_only_warned_about(kudo, imported, tmp_path):
    template = 'port: {{ (lookup "v1" "ConfigMap" "a" "b").data.port }}'
    package = imported(write_chart(tmp_path / "chart", template))
    done = kudo("package", "verify", package)
    assert not done.code and "Without a cluster, `lookup` finds nothing" in done.out + done.err
    done = kudo("package", "render", package)
    assert done.code and "Without a cluster, `lookup` finds nothing" in done.err
