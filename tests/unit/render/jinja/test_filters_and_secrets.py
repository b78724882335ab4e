"""No filter or function takes a secret past the redactor. A new one must be entered here."""

import re

import pytest

from kudo_py.diagnostics.redaction import Scrubber
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.render.go.functions import FUNCTIONS
from kudo_py.render.jinja.environment import Environment

SECRETS = [
    "zq/x'j",
    "zq/xj+kv=wz",
    "zq'xj\"kv\\wz`qx<jk>&zv %41 \\n''é€𝄞\t$qz",
    "zqx\r\x1ajk\x7fvw\u2028z",
    " ".join(["zq: xjk #vw"] * 12),
]

# By name, with the ways to call it. `p` is the secret.
JINJA = {
    **{
        name: [f"p | {name}"]
        for name in """b64encode capitalize center d default derive_password indent join lower
            shell_quote sql_literal sql_name string title to_json to_yaml tojson trim upper
            urlencode""".split()  # noqa: SIM905
    },
    "b64encode": [
        "p | b64encode",
        *(f"('{user}:' ~ p ~ '@') | b64encode" for user in ("a", "ab", "abc")),
        "p | b64encode | b64encode",
        "p | b64encode | urlencode",
        "{'auth': p} | to_json | b64encode",
    ],
    "derive_password": ["p | derive_password('app')", "p | derive_password('app') | b64encode"],
    "format": ["'%s' | format(p)"],
    "replace": ["p | replace('$', '$$')"],
    "shell_quote": ["p | shell_quote", "p | shell_quote | to_json", "[p, p] | shell_quote"],
    "sql_literal": [f"p | sql_literal('{each}')" for each in ("standard", "postgresql", "mysql")],
    "sql_name": ["p | sql_name", "p | sql_name('mysql')"],
    "to_json": ["p | to_json", "{'a': p} | to_json | to_json", "p | urlencode | to_json"],
    "to_yaml": ["p | to_yaml", "{'a': {'b': p}} | to_yaml"],
    "urlencode": ["p | urlencode", "{'password': p} | urlencode"],
}
JINJA_ONE_WAY = "sha256"
# They give a part, a number or a rearrangement, or undo an encoding. The manual says so.
JINJA_OTHERS = """
    abs attr b64decode batch count dictsort filesizeformat first float from_json from_quantity
    from_yaml groupby int items last length list map max min reject rejectattr reverse
    round select selectattr short_name slice sort striptags sum to_quantity truncate unique
    wordcount wordwrap compare_version parse_version regex_find regex_match regex_replace
    version_matches pod_names ulid_time
"""

GO = {
    **{
        name: [f"{name} $p"]
        for name in """b32enc b64enc cat html js lower print println quote squote swapcase title
            toJson toPrettyJson toString toYaml trim untitle upper urlquery""".split()  # noqa: SIM905
    },
    "b32enc": ["b32enc $p", 'b32enc (print "ab:" $p)'],
    "indent": ["indent 2 $p"],
    "nindent": ["nindent 2 $p"],
    "printf": [f'printf "%{verb}" $p' for verb in ("s", "v", "q", "+q", "#v", "x", "X")],
    "urlJoin": [f'urlJoin (dict "host" "db" "{part}" $p)' for part in ("path", "fragment")],
}
GO_ONE_WAY = "adler32sum derivePassword encryptAES sha1sum sha256sum"
GO_OTHERS = """
    abbrev abbrevboth add add1 ago and append atoi b32dec b64dec biggest buildCustomCert camelcase
    ceil coalesce compact concat contains date dateInZone dateModify date_in_zone date_modify
    decryptAES deepCopy deepEqual default dict div empty eq fail first float64 floor ge genCA
    genPrivateKey genSelfSignedCert genSignedCert gt has hasKey hasPrefix hasSuffix hello htmlDate
    htmlDateInZone index initial initials int int64 join kebabcase keys kindIs kindOf last le len
    list lt max merge mergeOverwrite min mod mul ne nospace not now omit or pick pluck plural
    prepend push randAlpha randAlphaNum randAscii randNumeric regexFind regexFindAll regexMatch
    regexReplaceAll regexReplaceAllLiteral regexSplit repeat replace rest reverse round semver
    semverCompare set shuffle slice snakecase sortAlpha split splitList splitn sub substr ternary
    toDate toDecimal toStrings trimAll trimPrefix trimSuffix trimall trunc tuple typeIs typeIsLike
    typeOf uniq unixEpoch unset until untilStep urlParse uuidv4 values without wrap wrapWith
"""


def test_every_filter_and_function_is_accounted_for():
    assert sorted(Environment({}).filters) == sorted(
        [*JINJA, *JINJA_ONE_WAY.split(), *JINJA_OTHERS.split()]
    )
    assert sorted(FUNCTIONS) == sorted([*GO, *GO_ONE_WAY.split(), *GO_OTHERS.split()])


def assert_is_hidden(secret, text):
    assert Redactor([secret]).holds_secret(text), text
    for shown in (Redactor([secret]).redact(text), Scrubber({secret}).text(text)):
        left = re.sub(r"(?i)\[redacted\]|password|auth", "", shown)
        assert left != text
        assert not re.search(r"(?i)zq|xj|[\w%\\]{4}", left), shown


@pytest.mark.parametrize("expression", [each for calls in JINJA.values() for each in calls])
def test_a_secret_is_found_after_a_jinja_filter(author, expression):
    for secret in SECRETS:
        template = "{% set p = params.p %}v: {{ (" + expression + ") ~ '' }}"
        assert_is_hidden(secret, author.fields(template, p=secret)["v"])


@pytest.mark.parametrize("pipeline", [each for calls in GO.values() for each in calls])
def test_a_secret_is_found_after_a_go_function(author, pipeline):
    for secret in SECRETS:
        template = "{{ $p := .Params.p }}v: x{{ " + pipeline + ' | printf "%x" }}'
        text = author.document(template, engine="go", params={"p": secret})["v"]
        assert_is_hidden(secret, bytes.fromhex(text[1:]).decode())


@pytest.mark.parametrize("expression", ["p | list", "p | batch(3) | list", "p | reverse"])
def test_a_secret_that_is_taken_apart_is_no_output(author, expression):
    value = author.fields("{% set p = params.p %}v: {{ " + expression + " }}", p=SECRETS[2])["v"]
    assert Redactor([SECRETS[2]]).holds_secret(value)


def test_a_secret_that_was_given_in_base64_is_found_when_decoded(author):
    text = author.fields("v: {{ params.p | b64decode }}", p="enEveGordw==")["v"]
    assert Redactor(["enEveGordw=="]).holds_secret(text)
    assert Redactor(["enEveGordw=="]).redact(f"as {text}.") == "as [redacted]."
