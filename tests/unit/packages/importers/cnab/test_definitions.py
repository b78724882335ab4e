"""What an imported bundle makes of `format`, `readOnly` and credential files."""

import ipaddress
import subprocess
from itertools import product

import pytest

from kudo_py.engine.parameters.patterns import WorkBudget, matches
from kudo_py.engine.parameters.values import BadValueError
from kudo_py.packages.importers.cnab.formats import PATTERNS
from tests.support.samples.cnab import assert_sound, defining, invocation, parameter, parsed_version

VALUES = {
    "date": (["2024-02-29", "2000-02-29", "2023-12-31"], ["2023-02-29", "1900-02-29", "2023-4-1"]),
    "time": (["23:59:60Z", "08:30:06.28+02:00"], ["24:00:00Z", "08:30:06"]),
    "date-time": (["2023-04-30T08:30:06Z"], ["2023-04-31T08:30:06Z", "2023-04-30", "soon"]),
    "duration": (["P1DT12H", "PT5M", "P2W"], ["P", "PT", "5m"]),
    "email": (["a.b+c@example.com", '"a b"@[127.0.0.1]'], ["a", "a..b@c", "a@b c", "é@b", "a@b\n"]),
    "idn-email": (["é@bücher.example"], ["é"]),
    "hostname": (["db-0.example.com", "a" * 63], ["-a", "a_b", "a..b", "a" * 64]),
    "idn-hostname": (["bücher.example"], ["a b"]),
    "ipv4": (["10.0.0.255"], ["10.0.0.256", "10.0.0", "010.0.0.1"]),
    "ipv6": (["::1", "FE80::1:2"], ["1::2::3", "12345::", "10.0.0.1"]),
    "uri": (
        ["https://a:b@[::1]:80/c%20d?e=/f#g", "urn:a:b", "file:///a", "s3://b/" + "k" * 2000],
        ["example.com", "/a", "http://a b", "http://a/%zz", "http://a:b/", "http://é"],
    ),
    "uri-reference": (["../a?b", "#a", "//a/b", "http://a", "a:b"], ["a b", "\\a", "1a:b"]),
    "iri": (["http://é.example/ü"], ["/é"]),
    "iri-reference": (["/é", "http://é"], ["é é"]),
    "uri-template": (["/a/{b}{?c,d*}"], ["/a/{b"]),
    "uuid": (["2EB8AA08-aa98-11ea-b4aa-73b441d16380"], ["2eb8aa08aa9811eab4aa73b441d16380"]),
    "json-pointer": (["/a/~0/"], ["a", "/~2"]),
    "relative-json-pointer": (["0#", "1/a"], ["/a", "01"]),
}


def test_each_format_is_checked(importer):
    assert VALUES.keys() == PATTERNS.keys()
    result = importer(
        definitions={name: {"type": "string", "format": name} for name in VALUES},
        parameters={name: parameter(name, name) for name in VALUES},
    )
    assert (result.code, result.err) == (0, "")
    package = parsed_version()
    for name, (good, bad) in VALUES.items():
        assert [package.value(package.parameters[name], each) for each in good] == good
        for each in bad:
            with pytest.raises(BadValueError, match=f'must be in the format "{name}"'):
                package.value(package.parameters[name], each)


def test_ipv6_agrees_with_the_standard_library():
    effort = WorkBudget(10**6)
    for before, gap, after, tail in product(range(9), ("::", ":"), range(9), ([], ["1.2.3.4"])):
        text = ":".join(["a"] * before) + gap + ":".join(["b"] * after + tail)
        try:
            is_valid = bool(ipaddress.IPv6Address(text))
        except ValueError:
            is_valid = False
        assert matches(PATTERNS["ipv6"], text, effort) == is_valid, text


@pytest.mark.parametrize(
    ("definition", "good", "bad"),
    [
        ({"type": "array", "items": {"$ref": "#/definitions/ip"}}, ["1.1.1.1"], ["1.1.1.1", "a"]),
        ({"$ref": "#/definitions/ip", "pattern": "^10"}, "10.0.0.1", "10"),
        ({"$ref": "#/definitions/ip", "pattern": "^10"}, "10.0.0.1", "1.1.1.1"),
    ],
)
def test_a_format_holds_at_any_depth_and_beside_a_pattern(importer, definition, good, bad):
    assert_sound(importer(**defining(definition, ip={"format": "ipv4"})))
    package = parsed_version()
    assert package.value(package.parameters["p"], good) == good
    with pytest.raises(BadValueError):
        package.value(package.parameters["p"], bad)


@pytest.mark.parametrize(
    ("definition", "warning"),
    [
        ({"type": "string", "format": "regex"}, 'not checked for the format "regex"'),
        ({"type": "object", "properties": {"a": {"readOnly": True}}}, "only a part of it"),
    ],
)
def test_what_cannot_be_enforced_is_said(importer, definition, warning):
    assert warning in importer(**defining(definition)).err


def test_a_read_only_parameter_is_immutable_and_stays_optional(importer):
    result = importer(
        actions={"backup": {}},
        definitions={
            "text": {"type": "string"},
            "fixed": {"type": "string", "readOnly": True, "minLength": 2},
            "count": {"type": "integer", "readOnly": True},
            "zone": {"allOf": [{"$ref": "#/definitions/fixed"}], "default": "eu"},
        },
        parameters={
            **{name: parameter(name, name.upper()) for name in ("text", "fixed", "count", "zone")},
            "store": parameter("fixed", "STORE", required=True, applyTo=["backup"]),
        },
    )
    assert_sound(result)
    immutable = {name for name, each in parsed_version().parameters.items() if each.immutable}
    assert immutable == {"fixed", "count", "zone", "store"}
    given, _ = invocation(store="s3")
    assert [given[name] for name in ("FIXED", "COUNT", "ZONE")] == ["", "", "eu"]


def test_a_credential_file_is_a_copy_that_any_user_may_write(importer, tmp_path):
    result = importer(
        credentials={"kube": {"path": "/k/it's $(x)"}, "token": {"env": "TOKEN"}},
        parameters={"p": {"definition": "text", "destination": {"path": "/p"}}},
    )
    assert_sound(result)
    assert "initContainers" not in invocation(token="t")[1]["spec"]["template"]["spec"]
    pod = invocation(kube="config")[1]["spec"]["template"]["spec"]
    volumes = {each["name"]: each for each in pod["volumes"]}
    mounts = {each["mountPath"]: each for each in pod["containers"][0]["volumeMounts"]}
    mount = mounts["/k/it's $(x)"]
    assert volumes[mount["name"]]["emptyDir"] == {"medium": "Memory"}
    assert "secret" in volumes[mounts["/p"]["name"]]

    [copier] = pod["initContainers"]
    command = copier["command"]
    for each in copier["volumeMounts"]:
        (tmp_path / each["name"]).mkdir()
        command = [word.replace(each["mountPath"], each["name"]) for word in command]
    (tmp_path / "values" / mount["subPath"]).write_text("config")
    subprocess.run(command, cwd=tmp_path, check=True)
    copy = tmp_path / mount["name"] / mount["subPath"]
    assert (copy.read_text(), copy.stat().st_mode & 0o777) == ("config", 0o666)
