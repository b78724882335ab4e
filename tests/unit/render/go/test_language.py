"""Go 1.15's text/template and Sprig 2.22, through a real worker."""

import re

import pytest

from kudo_py.render import RenderError, limits
from kudo_py.render.go.functions import FUNCTIONS
from tests.support.paths import REPOSITORY

PARAMS = {
    "TEXT": "é x",
    "COUNT": "3",
    "OFF": "false",
    "LIST": [80, 1_000_000, 0.5, "a", None],
    "MAP": {"b": 1, "a": {"x": [1]}, "z": None},
    "NO_LIST": None,
    "NO_MAP": None,
}


@pytest.fixture
def go(author):
    def rendered(text, **context):
        source = f"{{{{ define `t` }}}}{text}{{{{ end }}}}text: |2-\n  {{{{ template `t` . }}}}"
        context = {"params": PARAMS, "maps": ["MAP", "NO_MAP"], **context}
        return author.document(source, engine="go", **context)["text"]

    return rendered


def test_the_context(go):
    fields = "Name Namespace OperatorName OperatorVersion AppVersion PlanName PhaseName StepName"
    text = " ".join(f"{{{{ .{field} }}}}" for field in [*fields.split(), "Pipes.key"])
    assert go(text, pipes={"key": "made"}) == "db prod postgres 1.2.0 17 deploy main first made"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{ if .Params.OFF }}text is true{{ end }}", "text is true"),
        (
            "{{ range $k, $v := .Params.MAP }}{{ $k }}={{ $v }};{{ end }}",
            "a=map[x:[1]];b=1;z=<no value>;",
        ),
        ("{{ range .Params.NO_LIST }}a{{ else }}{{ .Name }}{{ end }}", "db"),
        ("{{ with .Params.MAP.a }}{{ .x }}{{ $.Name }}{{ end }}", "[1]db"),
        ("{{ $x := 1 }}{{ if 1 }}{{ $x = 2 }}{{ $x := 3 }}{{ $x = 4 }}{{ end }}{{ $x }}", "2"),
        ("{{ $x := 1 }}{{ range until 2 }}{{ $x }}{{ $x := 5 }}{{ $x }}{{ end }}", "1515"),
        ("{{ if ($x := 1) }}{{ $x }}{{ end }}{{ if 0 }}{{ $undeclared = 1 }}{{ end }}", "1"),
        ("{{ block `b` .Name }}{{ $ }}{{ end }} {{- /* comment */ -}} {{ template `b` 1 }}", "db1"),
        ("{{ $m := dict }}{{ $_ := or 1 (set $m `ran` 1) }}{{ $m }}", "map[ran:1]"),
        ("{{ 0xfe }} {{ 010 }} {{ 'a' }} {{ 1.0 }} {{ \"\\xc3\\xa9\" }}", "254 8 97 1 é"),
        ("{{ index .Params `NONE` }}|{{ index .Pipes `none` }}|", "<no value>||"),
    ],
)
def test_actions(go, text, expected):
    assert go(text) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (".Params.LIST", "[80 1e+06 0.5 a <nil>]"),
        ("toJson .Params.LIST", '[80,1000000,0.5,"a",null]'),
        ("toYaml .Params.MAP | quote", r'"a:\n  x:\n  - 1\nb: 1\nz: null\n"'),
        ("print .Params.NO_LIST .Params.NO_MAP (len .Params.NO_MAP)", "[] map[] 0"),
        ("cat (toYaml .Params.NO_LIST | trim) (toJson .Params.NO_MAP)", "null null"),
        ("merge .Params.NO_MAP (dict `a` (append .Params.NO_LIST 1)) | toJson", '{"a":[1]}'),
        ("index .Params `NONE` | empty", "true"),
        ("hasKey (index .Params `NONE`) `a`", "false"),
        ("toJson (dict `a` nil)", '{"a":null}'),
        ("list (and 1 0 2) (or 0 `` `x`) (not .Pipes) (eq `a` `b` `a`)", "[0 x true true]"),
        ("list (lt .Params.COUNT `10`) (len .Params.TEXT) (index `a` 0)", "[false 4 97]"),
        (
            "printf `%q %03d %d %v` (list `a` `b`) 7 .Params.MAP.b nil",
            '["a" "b"] 007 %!d(float64=1) <nil>',
        ),
        (
            "list (int `010`) (int `0x10`) (int `1.0`) (int ` 1`) (int `1_0`) (int 1.9)",
            "[10 0 0 0 0 1]",
        ),
        ("list (add `08` 1) (div -7 2) (max `1e3` 2) (int `9223372036854775808`)", "[9 -3 2 0]"),
        ("list (round 0.15 1) (round 1.25 1 1) (until 2.0) (atoi `+-3`)", "[0.2 1.2 [0 1] 0]"),
        ("regexFindAll `x` `a` -1 | len", "0"),
        ("index (split `,` `a`) `_1` | quote", '""'),
        ("list (camelcase `fooBar_x`) (trunc 2 `abc`)", "[FoobarX ab]"),
        ("b64dec `/w==` | b64enc", "/w=="),
        ("b64dec `/w==` | sha256sum | trunc 8", "a8100ae6"),
        ("list (semver `v1.2-rc`).Minor ((semver `1.2`).LessThan (semver `1.10`))", "[2 true]"),
        (
            "(toDate `2006 -0700` `2020 +0100` | dateModify `2h`).UTC",
            "2020-01-01 01:00:00 +0000 UTC",
        ),
        ("list (gt now.Year 2000) (now.UTC.Format `MST`)", "[true UTC]"),
        (
            "(genSignedCert `a` nil (list `b`) 1 (genCA `ca` 1)).Cert | trunc 22",
            "-----BEGIN CERTIFICATE",
        ),
        ("encryptAES `key` (randAlpha 5) | decryptAES `key` | len", "5"),
    ],
)
def test_functions(go, expression, expected):
    assert go("{{ " + expression + " }}") == expected


@pytest.mark.parametrize(
    ("constraint", "inside", "outside"),
    [
        ("^0.2.3", "0.9.0", "1.0.0"),
        (">1.2", "1.2.1", "1.2.0"),
        ("1.2", "1.2.0", "1.2.1"),
        ("1.x", "1.9.0", "2.0.0"),
        ("<=1.x", "1.9.0", "2.0.0"),
        ("!=1.2.x", "1.3.0", "1.2.5"),
        ("~1.2", "1.2.9", "1.3.0"),
        ("*", "3.0.0", "3.0.0-rc"),
        (">=1.2-0, <1.4.0-0 || 3 - 4.1", "1.3.0-rc", "4.1.1"),
    ],
)
def test_ranges_of_versions(go, constraint, inside, outside):
    text = f"{{{{ range list `{inside}` `{outside}` }}}}{{{{ semverCompare `{constraint}` . }}}}"
    assert go(text + "{{ end }}") == "truefalse"


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        (".Params.CONUT", 'no parameter "CONUT". Did you mean "COUNT"?'),
        ("and false .Params.NONE", 'no parameter "NONE"'),
        (".Pipes.cert", 'no Pipe task of this plan has the key "cert"'),
        (".Name.format", '.Name is text, which has no "format"'),
        ("now.__class__", 'is a time, which has no "__class__"'),
        ("range until 1 }}{{ .Name }}{{ end", "write $.Name"),
        ("range 3 }}{{ end", "range needs a list or a map"),
        ("range until 1 }}{{ break }}{{ end", "Go 1.15"),
        ("if 1 }}{{ $x := 1 }}{{ end }}{{ $x", "$x is not declared"),
        ("if 1", "never closed"),
        ("eq .Params.COUNT 3", "eq: cannot compare text with an integer"),
        ("until .Params.COUNT", 'must be an integer, not text. Convert it with "int"'),
        ("upper", "must be 1, not 0"),
        ("div 1 0", "by zero"),
        ("fail `too few`", "too few"),
        ("trunc -1 `ab`", "cannot be negative"),
        ("semverCompare `>1 <2` `1.0.0`", "not a range"),
        ("b64dec `/w==`", "not UTF-8"),
        ("template `other.yaml`", "files share nothing"),
        ("env `HOME`", "Pass a parameter"),
        ("expandenv `$HOME`", "Pass a parameter"),
        ("if 0 }}{{ getHostByName `localhost` }}{{ end", "Pass a parameter"),
        ("base `a/b`", "functions for paths"),
        ("include `a` .", "Helm"),
        ("get .Params `a`", "Sprig 3"),
        ("params.COUNT", "templateEngine: jinja"),
        ("0x1i", "not an integer or a float"),
        pytest.param("1" * 5000, "not an integer or a float", id="long number"),
        ("`a\n- b`", "Pass it through"),
    ],
)
def test_an_error_names_its_line(author, action, complaint):
    error = author.error("# é\na: 1\nb: {{ " + action + " }}\nc: 2\n", engine="go", **PARAMS)
    assert (error.template, error.line) == ("t.yaml", 3)
    assert complaint in error.problem


def test_a_template_cannot_change_the_parameters_of_the_next(author):
    text = "{apiVersion: v1, kind: A, metadata: {name: n{{ .Params.MAP.b }} }}"
    files = {"a.yaml": "{{ $_ := set .Params.MAP `b` 2 }}" + text, "b.yaml": text}
    manifests = author.manifests(files, list(files), engine="go", params=PARAMS)
    assert [each.body["metadata"]["name"] for each in manifests] == ["n2", "n1"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("{{ repeat 1000000000 `ab` }}", limits.TOO_MUCH_MEMORY),
        ("{{ until 1000000000 }}", limits.TOO_MUCH_MEMORY),
        ("{{ range until 9 }}{{ repeat 1000000 `a` }}{{ end }}", limits.TOO_MUCH_OUTPUT),
        ("{{ define `a` }}{{ template `a` }}{{ end }}{{ template `a` }}", "nests too deeply"),
        ("{{ $m := dict }}{{ set $m `a` $m | toYaml }}", "nests too deeply"),
    ],
)
def test_a_bomb_is_stopped(author, go, text, problem):
    assert problem in author.error(text, engine="go").problem
    assert go("{{ .Name }}") == "db"


def test_an_endless_loop_is_stopped(new_author):
    text = "{{ $n := until 9999 }}{{ range $n }}{{ range $n }}{{ range $n }}{{end}}{{end}}{{end}}"
    with new_author(cpu_seconds=1) as author, pytest.raises(RenderError, match="CPU time"):
        author.document(text, engine="go")


def test_the_manual_lists_every_function_and_its_example_renders(author):
    manual = (REPOSITORY / "docs/reference/go-templates.md").read_text()
    table = manual.partition("## Functions\n\n")[2].partition("\n\n")[0]
    assert set(" ".join(re.findall("`(.+?)`", table)).split()) == FUNCTIONS.keys()
    example = manual.partition("```yaml\n")[2].partition("```")[0]
    params = {"NODE_COUNT": "2", "TLS": "true", "PASSWORD": "a: b"}
    data = author.document(example, engine="go", params=params)["data"]
    assert data == {"peers": "db-0.prod\ndb-1.prod\n", "password": "a: b"}
