import asyncio

import pytest

from kudo_py.errors import KudoError
from kudo_py.testing.reading import MAX_BYTES
from kudo_py.testing.steps import load_steps
from tests.support.samples.kuttl import named, outline, settings, step, write


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def load(tmp_path, warnings):
    return lambda files: asyncio.run(
        load_steps(write(tmp_path, files), {"DIR": "more"}, warnings.append)
    )


def test_files_are_grouped_by_number_and_take_their_role_from_their_name(load, warnings):
    files = {
        "10-last": named("a"),
        "2-first.yaml": named("b") + "---\n---\n" + named("c"),
        "02-assert-pods.yaml": named("d"),
        "02-errors.yaml": named("e"),
        "02-assertive.yaml": named("f"),
        "03-folder/assert.yaml": named("g"),
        "03-folder/make.yaml": named("h"),
        "03-folder/README.md": "Not YAML: at: all",
        "04-v1.2.yaml": named("i"),
        "04-assert.yaml~": named("j"),
        "notes.yaml": named("k"),
    }
    assert outline(load(files)) == {
        "2-assertive": [["f", "b", "c"], ["d"], ["e"]],
        "3-make": [["h"], ["g"], []],
        "10-last": [["a"], [], []],
    }
    assert ["04-v1.2.yaml is ignored" in each for each in warnings] == [True]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("00-assert.yml", named("a")),
        ("00-Assert.YAML", named("a")),
        ("00-assert.yaml", "\ufeff" + named("a").replace("\n", "\r\n")),
        ("00-assert.yaml", f"---\n# Why.\n{named('b')}  name: a\n...\n"),
        (
            "00-assert.yaml",
            '{\n\t"apiVersion": "v1", "kind": "List", "items": [\n'
            '\t\t{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}]}',
        ),
    ],
)
def test_files_as_people_save_them(load, name, text):
    assert outline(load({name: text})) == {"0": [[], ["a"], []]}


def test_a_step_in_kudos_group_names_itself_and_more_files(load):
    fields = "metadata: {name: mine}\nindex: 7\nunitTest: true\napply: [$DIR]\nassert: [b.yaml]"
    files = {
        "00-go.yaml": f"apiVersion: kudo.dev/v1alpha1\nkind: TestStep\n{fields}\nerror: [c.yaml]",
        "more/a.yaml": named("a"),
        "more/deeper/left-out.yaml": named("z"),
        "b.yaml": named("b"),
        "c.yaml": named("c"),
    }
    assert outline(load(files)) == {"0-mine": [["a"], ["b"], ["c"]]}


def test_what_kuttl_ignores_is_a_warning(load, warnings):
    collectors = settings("TestAssert", "collectors: [{type: pods}, {tail: 1}, {type: Events}]")
    files = {"00-assert.yaml": collectors, "00-go.yaml": step("comands: []"), "00-z.yaml": "# Soon"}
    (loaded,) = load(files)
    assert [each.subject for each in loaded.checks.collectors] == ["events"]
    assert 'There is no collector "pods". Did you mean "pod"?' in warnings[0]
    assert "00-assert.yaml:3: This collector needs `pod` or `selector`." in warnings[1]
    assert '00-go.yaml:3: Unknown key "comands". Did you mean "commands"?' in warnings[2]
    assert "00-z.yaml is empty" in warnings[3]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: b: c", ", line 1: not valid YAML"),
        ("caf\xe9: 1".encode("latin-1"), ":1: The file is not UTF-8"),
        ("- a", ":1: This is not an object"),
        (named("a") + "---\nkind: Pod", ":6: `apiVersion` is missing"),
        ("apiVersion: v1\nkind: Pod", ":1: An object to apply needs `metadata.name`"),
        ("apiVersion: v1\nkind: Pod\nmetadata: a", ":3: `metadata` must be a map"),
        (named(1), ":4: `metadata.name` must be text"),
        (settings("Teststep"), ':2: There is no kind "Teststep". Did you mean "TestStep"?'),
        (settings("TestAssert"), ":1: A TestAssert does not belong here. Move it to 00-assert"),
        (f"{step('')}---\n{step('')}", ":5: The step already has a TestStep"),
        (step("commands: ls"), ":3: `commands` must be a list"),
        (step("commands:\n- {command: a, timeout: 5s}"), ":4: `commands[0].timeout` must be an"),
        (step("commands:\n- {command: a, script: b}"), ":4: Give exactly one of"),
        (step("commands:\n- {}"), ":4: Give exactly one of"),
        (step("commands:\n- {script: a, namespaced: true}"), ":4: `namespaced` cannot go with"),
        (step("kubeconfig: other"), ":3: `kubeconfig` belongs to a later kuttl"),
        (step("delete: [{kind: Pod}]"), ":3: Give `apiVersion` and `kind`"),
        (step("delete: [{apiVersion: v1, kind: Pod, nmae: a}]"), ":3: With its unknown key"),
        (step("apply:\n- gone.yaml"), ":4: Cannot read"),
        (step("apply: [$UNSET]"), ':3: "$UNSET" is empty'),
        pytest.param("#" * (MAX_BYTES + 1), ": It is larger than 16 MiB", id="huge"),
    ],
)
def test_a_bad_file_gets_its_place_and_cause(load, text, said):
    with pytest.raises(KudoError) as caught:
        load({"00-go.yaml": text})
    assert f"00-go.yaml{said}" in str(caught.value)


def test_a_slow_url_gets_advice_that_applies(load, site, monkeypatch):
    monkeypatch.setattr("kudo_py.testing.reading._FETCH_SECONDS", 1)
    site.answers["/slow.yaml"] = lambda request: site.stopped.wait()
    with pytest.raises(KudoError, match=r"more than 1 s\. Try again, or keep a copy in the suite"):
        load({"00-go.yaml": step(f"apply: [{site.url}/slow.yaml]")})
