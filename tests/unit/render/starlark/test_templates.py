"""Starlark templates, through a real worker."""

import re
import subprocess
import sys

import pytest

from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.render import RenderError, limits
from kudo_py.render.jinja.filters import FILTERS
from tests.support.paths import REPOSITORY

THING = '{"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "thing"}, "v": %s}'
PARAMS = {"replicas": 3, "max-size": "1Gi", "items": [1], "unset": None, "limits": {"cpu": 2}}

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux")


def returning(expression):
    return f"def main(ctx):\n    return {expression}\n"


def objects(author, text, files=None, params=PARAMS, **context):
    files = {"t.star": text, **(files or {})}
    return [each.body for each in author.manifests(files, ["t.star"], params=params, **context)]


def value(author, expression, **options):
    (only,) = objects(author, returning(THING % expression), **options)
    return only["v"]


def error(author, text, files=None, **options):
    with pytest.raises(RenderError) as caught:
        objects(author, text, files, **options)
    return str(caught.value)


def test_the_manuals_example(author):
    manual = (REPOSITORY / "docs/reference/starlark.md").read_text(encoding="utf-8")
    files = dict(re.findall(r"```python\n# templates/(.*)\n([^`]*)```", manual))
    made = author.manifests(files, ["services.star"], params={"ports": [80, 443]})
    assert [each.body["metadata"]["name"] for each in made] == ["db-80", "db-443"]
    assert made[1].body["spec"] == {"selector": {"app": "db"}, "ports": [{"port": 443}]}


def test_the_context_is_jinjas(author):
    context = {"params": PARAMS, "previous": {"a": 1.5}, "item": [True], "pipes": {"k": "db-k"}}
    context |= {"inputs": {"to": 1}, "outputs": {"url": "x"}}
    ours = value(author, "ctx", **context)
    fields = "".join(f"{name}: {{{{ {name} }}}}\n" for name in ours)
    assert {"name", "operator", "args", *context} <= ours.keys()
    assert ours == author.document(fields, **context)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("ctx.params.replicas", 3),
        ('ctx["params"]["max-size"]', "1Gi"),
        ('ctx.params["limits"].cpu', 2),
        ("ctx.params.items", [1]),
        ("ctx.params.limits.items()", [["cpu", 2]]),
        ('ctx.outputs.get("primary", 0)', 0),
        ('sorted(["a", "b"], key = {"a": 2, "b": 1}.get)', ["b", "a"]),
        ('struct(a = struct(b = (1, 2))).a["b"]', [1, 2]),
        ("struct(a = range(2))", {"a": [0, 1]}),
        ("{80: 6 / 2}", {"80": 3}),
        ("[1 if not(ctx).item else(ctx).name]", [1]),
        ('["é€", ctx.name, "ctx.name", r"\\N"]', ["é€", "db", "ctx.name", "\\N"]),
        ('(ctx  # a.b ["é"]\n  .params\n  ) [\n ("replicas") ]', 3),
        ("[(lambda each: each.a)(x) for x in [{'a': ctx.run}]]", [4]),
        ('to_quantity(from_quantity(ctx.params["max-size"]) * 0.75, unit = "Mi")', "768Mi"),
        ('from_yaml(to_yaml({"a": ["no", True]})).a', ["no", True]),
    ],
)
def test_expressions(author, expression, expected):
    assert value(author, expression) == expected


def test_entries_can_be_set(author):
    text = 'def main(ctx):\n  o = %s\n  o.v["a"] += 1\n  o["v"]["b"] = 5\n  return o' % (
        THING % '{"a": 1}'
    )
    assert objects(author, text)[0]["v"] == {"a": 2, "b": 5}


def test_every_filter_is_a_function_that_gives_the_same(author):
    given = {"b64decode": "YQ==", "to_quantity": 2048, "ulid_time": "0" * 26}
    more = {"derive_password": "'app'", "regex_replace": "'1', 'x'", "pod_names": "2"}
    more |= dict.fromkeys(
        ("compare_version", "version_matches", "regex_match", "regex_find"), "'2'"
    )
    for name in FILTERS:
        first, rest = repr(given.get(name, "12")), more.get(name, "")
        expected = author.value(f"{first} | {name}({rest})")
        assert value(author, f"{name}({first}, {rest})") == expected


@pytest.mark.parametrize("text", ["no", "1.10", "a: b\n---\n", "\"')\\", "{{ x }}", "é😀\0"])
def test_a_value_stays_a_value(author, text):
    assert value(author, "{ctx.params.p: ctx.params.p}", params={"p": text}) == {text: text}


def test_it_returns_any_number_of_objects(author):
    one = THING % "1"
    counts = {"[]": 0, f"({one}, {one})": 2, f'{{"kind": "List", "items": [{one}] * 3}}': 3}
    assert {each: len(objects(author, returning(each))) for each in counts} == counts


def test_a_file_as_windows_saves_it(author):
    text = returning(THING % '[ctx.name, """a\nb"""]').replace("\n", "\r\n").rstrip()
    assert objects(author, "\ufeff" + text)[0]["v"] == ["db", "a\nb"]


def test_loads_may_be_nested_shared_and_renamed(author):
    files = {
        "lib/a.star": 'load("lib/c.star", "C")\nA = C + 1\nONE = 1',
        "lib/b.star": 'load("lib/c.star", "C")\ndef b(ctx):\n    return [C, ctx.name]',
        "lib/c.star": "C = 10",
    }
    loads = 'load(\n  "lib/a.star",  # (a=\n  other = "A",\n  "ONE",\n)\nload("lib/b.star", "b")\n'
    (only,) = objects(author, loads + returning(THING % "[other, ONE, b(ctx)]"), files)
    assert only["v"] == [11, 1, [10, "db"]]


def test_a_dot_does_not_set_a_key(author):
    assert 'line 2: a dot only reads a key. To set one, write ["a"]' in error(
        author, "def main(ctx):\n    ctx.params.a = 1\n"
    )


def test_one_rendering_leaves_nothing_for_the_next(author):
    text = "SEEN = []\ndef main(ctx):\n    SEEN.append(ctx.name)\n"
    assert "line 3: this value is frozen" in error(author, text)


@pytest.mark.parametrize(
    ("expression", "problem"),
    [
        ("ctx.params.replica", 'declares no parameter "replica". Did you mean "replicas"?'),
        ('ctx.params["max_size"]', 'Did you mean "max-size"?'),
        ("ctx.param", 'there is no "param" in ctx. Did you mean "params"?'),
        ("ctx.params.limits.cpus", 'no "cpus" in ctx.params.limits. Did you mean "cpu"?'),
        ("struct(port = 1).prot", 'Did you mean "port"?'),
        ("ctx.previous.replicas", 'ctx.previous is None, so it has no "replicas".'),
        ("ctx.name.size", 'ctx.name is of type string, and has no "size".'),
        ("params.replicas", '"params" is not defined. Did you mean "ctx.params"?'),
        ("sha265(1)", '"sha265" is not defined. Did you mean "sha256"?'),
        ("true", "Write True, False or None."),
        ("print(1)", "there is no print"),
        ("ctx.name + 1", "str() and int() convert."),
        ("ctx.params.unset + 1", "A parameter that is not set is None"),
        ('from_quantity("a lot")', "this is not a Kubernetes quantity"),
        ("short_name()", "missing 1 required positional argument"),
        ("to_json(main)", "this was given a function."),
        ('fail("No:\\n --> other.star:9:1\\nerror: x")', ": No:\n --> other.star:9:1\nerror: x"),
        ("main(ctx)", "a function that calls itself without end"),
        ("1 +", "not valid Starlark (unexpected new line)."),
        ('f"{ctx}"', "no f-strings"),
        ("ctx is None", "Write == None."),
        ('{"a": 1, "a": 2}', "key repeated"),
        ("None", "main returns None. Return an object as a dict, or a list of them: [] for none."),
        ('"kind: Pod"', "main returns text."),
        ("main", "main returns a function, which"),
        (f"[{THING % 1}, None]", "in item [1] of what main returns, there is None in place of"),
        (f"[[{THING % 1}]]", "Join lists with +."),
        ('[{"kind": "Pod"}]', "in item [0] of what main returns, this object has no apiVersion"),
        ('{"apiVersion": "v1", "kind": "Job", "metadata": {"generateName": "a"}}', "ctx.run"),
        (THING % '[float("inf")]', "an infinite number or NaN at v[0]"),
        (THING % 'float("nan")', "an infinite number or NaN at v"),
        (THING % "{(1, 2): 3}", "a key of type tuple at v"),
        (THING % '{1: 1, "1": 2}', "two keys of this map are the same as text"),
        (THING % "1 << 70", "more than 64 bits"),
    ],
)
def test_an_error_gives_the_line_and_the_cause(author, expression, problem):
    message = error(author, "# One line more.\n" + returning(expression))
    assert message.startswith("Template t.star, line 3: ")
    assert problem in message
    assert "_kudo" not in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", 't.star: it defines no main. Write "def main(ctx):"'),
        ("main = []", "t.star: main is not a function."),
        ("\ndef main():\n    return []", "line 2: main must take one argument."),
        ("\ndef main(a, b):\n    return []", "line 2: main must take one argument."),
        ("\ndef main(ctx):\n    pass", "line 2: main returns None."),
        ("def main(ctx):\n\treturn []", "line 2: this line is indented with a tab."),
        ("def main(ctx):\n  while True:\n    pass", "line 2: Starlark has no while."),
        ("import json", "line 1: Starlark has no import."),
        ("for a in []:\n  pass", 'line 1: "for" must be inside a function.'),
        ("def main(ctx):\n  a = []\n  a.append(a)\n  return a", "line 4: what main returns holds"),
        ("def main(ctx):\n  return dict(\n    a = 1,\n  ) + 1", "line 2: Operation `+` not"),
        ("def main(ctx):\n  return 1 + dict(\n" + "\n" * 30 + ")", "line 2: Operation `+` not"),
        ('\nload("libs.star", "f")', 'line 2: there is no template "libs.star". Did you mean "lib'),
        ('\nload("kudo/v1", "job")', "line 2: the snippet library is for Jinja"),
        ('\nload("a.yaml", "f")', 'line 2: "a.yaml" is not Starlark.'),
        ('\nload("lib.star", "g")', "line 2: Module has no symbol `g`"),
        ('\nload("lib.star", "_own")', "line 2: "),
        ('load("t.star", "f")', "line 1: this load leads back here: t.star loads t.star."),
        ('load("ping.star", "f")', "ping.star, line 2: this load leads back here: ping.star loads"),
        ('load("pong.star", "f")', "pong.star loads ping.star loads pong.star. Move what"),
        ('load("bad.star", "f")', "bad.star, line 2: not valid Starlark"),
        (
            'load("lib.star", "f")\n' + returning("f(ctx)"),
            'lib.star, line 3: there is no "nme" in ctx. Did you mean "name"? (Reached from t.s',
        ),
    ],
)
def test_a_fault_of_a_whole_file_or_of_a_load(author, text, expected):
    files = {
        "a.yaml": "",
        "lib.star": "_own = 1\ndef f(ctx):\n    return ctx.nme",
        "ping.star": '\nload("pong.star", "f")',
        "pong.star": 'load("ping.star", "f")',
        "bad.star": "\ndef f(:",
    }
    assert expected in error(author, text, files)


def test_check_reports_a_fault_once_and_in_a_branch_that_may_never_run(author):
    files = {"t.star": 'load("lib.star", "f")', "lib.star": "def f():\n  if False:\n    nothing()"}
    assert [(each.template, each.line) for each in author.check(files)] == [("lib.star", 3)]


@pytest.mark.parametrize(
    ("expression", "limit"),
    [
        pytest.param('"a" * (1 << 30)', "512 MiB", marks=linux_only),
        pytest.param("list(range(1 << 30))", "512 MiB", marks=linux_only),
        pytest.param('["a" * 9999999 + str(i) for i in range(99)]', "512 MiB", marks=linux_only),
        (THING % '"a" * 9000000', "8 MiB"),
        (f"[{THING % 1}] * {limits.OBJECTS + 1}", "2000 objects"),
        ("(" * 1000 + ")" * 1000, "too many nested"),
    ],
    ids=lambda text: text[:30],
)
def test_a_limit_is_named_quietly_and_rendering_goes_on(new_author, capfd, expression, limit):
    with new_author(cpu_seconds=60) as author:
        assert limit in error(author, returning(expression))
        assert value(author, "1") == 1
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("call", ["FOREVER = spin()", "def main(ctx):\n  return spin()"])
def test_an_endless_loop_is_ended(new_author, call):
    spin = "def spin():\n  for a in range(1 << 30):\n    for b in range(1 << 30):\n      pass\n"
    with new_author(cpu_seconds=0.3) as author:
        assert "t.star: rendering took more than the limit of 0.3 s" in error(author, spin + call)


@pytest.mark.parametrize("use", ["int(%s)", "float(%s)", "{}[%s]", "[].index(%s)", "fail([%s])"])
@pytest.mark.parametrize("secret", ["zq§zq€zq中zq😀", "zq\"zq\\zq'zq\x01zq\nzq"])
def test_a_secret_is_recognised_however_starlark_quotes_it(author, use, secret):
    message = error(author, returning(use % "ctx.params.p"), params={"p": secret})
    assert "zq" in message
    assert "zq" not in Redactor([secret]).redact(message)


def test_a_worker_does_not_import_the_interpreter_until_it_must():
    code = "import sys, kudo_py.render.worker; sys.exit('starlark' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=REPOSITORY)
