"""Finding a flavour's base, and taking it along."""

import io
import shutil
from pathlib import Path

import pytest

import kudo_py
from kudo_py.packages.files.archive import pack
from kudo_py.packages.files.folder import MAX_BASES
from tests.support.samples.package import write_flavour, write_needing

A, B = Path("a"), Path("b")
ARCHIVE = "b-1.10_2.0.0.tgz"
LOUDER = "- {name: greeting, default: HELLO}"


@pytest.mark.parametrize("command", ["package verify", "package render", "package create"])
def test_a_cycle_is_refused(kudo, command):
    write_flavour(Path("top"), base="../a")
    write_flavour(A, base="../b")
    write_flavour(B, base="../a/")
    result = kudo(*command.split(), "./top")
    cycle = "top 2.0.0 -> a 2.0.0 -> b 2.0.0 -> a 2.0.0"
    assert result.code
    assert f"b/operator.yaml:3: The flavours form a cycle: {cycle}." in result.out + result.err


@pytest.mark.parametrize(
    ("base", "message"),
    [
        (".", "The flavours form a cycle: a 2.0.0 -> a 2.0.0."),
        ("../wbe", 'The base "../wbe" cannot be used. Cannot open the package'),
        ("mariabd", 'Did you mean "mariadb"?'),
        ("mariadb, operatorVersion: 0.1", 'No version of "mariadb" has operatorVersion "0.1".'),
        ("../web, operatorVersion: 1.1.0", "The base is web 1.0.0 (appVersion 1.10), and"),
        ("a, package: [}", "YAML"),
        ("null", "Give its `package`"),
    ],
)
def test_a_base_that_cannot_be_had_is_refused(verify, base, message):
    [error] = verify(write_flavour(A, base=base))[0]
    assert error.startswith("a/operator.yaml:3: ") and message in error


def test_a_chain_may_be_long_but_not_endless(kudo, verify):
    for depth in range(MAX_BASES + 1):
        write_flavour(Path(f"f{depth}"), base=f"../f{depth - 1}" if depth else "../web")
    assert kudo("package", "create", f"f{MAX_BASES - 1}").code == 0
    assert "limit of 100 bases" in verify(f"f{MAX_BASES}")[0][0]


def test_a_named_base_should_be_pinned(verify):
    errors, [warning] = verify(write_flavour(A, base="mariadb"))
    assert (errors, warning.endswith("Add `operatorVersion: 2.0.0`.")) == ([], True)


def test_an_archive_holds_its_bases(kudo, render, verify):
    assert kudo("package", "create", "web").code == 0
    write_flavour(A, base="../web-1.10_1.0.0.tgz", params=LOUDER)
    write_flavour(B, base="../a")
    expected = render(B)
    assert kudo("package", "create", B).code == 0
    for folder in ("web", A, B):
        shutil.rmtree(folder)
    Path("web-1.10_1.0.0.tgz").unlink()

    assert (render(ARCHIVE), verify(ARCHIVE)) == (expected, ([], []))
    write_flavour(Path("c"), base=f"../{ARCHIVE}")
    assert kudo("package", "create", "c").code == 0
    assert render("c-1.10_2.0.0.tgz")["ConfigMap db"]["data"]["greeting"] == "HELLO"


def test_a_flavour_in_a_repository_can_be_a_base(kudo, site, render):
    write_flavour(B, params=LOUDER)
    kudo("package", "create", B, "-d", site.folder)
    assert kudo("repo", "index", site.folder, "--url", site.url).code == 0
    kudo("repo", "add", "ours", site.url)
    for base in ("b, operatorVersion: 2.0.0", f"'{site.url}/{ARCHIVE}'"):
        assert render(write_flavour(A, base=base))["ConfigMap db"]["data"]["greeting"] == "HELLO"


def test_an_archive_does_not_reach_outside_for_its_base(kudo, site):
    files = {"operator.yaml": (write_flavour(B) / "operator.yaml").read_bytes()}
    (site.folder / ARCHIVE).write_bytes(pack(files))
    Path(ARCHIVE).write_bytes(pack(files))
    assert 'holds no package at "../web"' in kudo("install", f"./{ARCHIVE}").err
    assert "Use `kudo package create`" in kudo("install", f"{site.url}/{ARCHIVE}").err


def test_a_dependency_is_found_beside_the_layer_that_names_it(kudo, printed):
    write_needing(Path("parent"), {"package": "./child"})
    write_flavour(Path("parent/child"), base="../../web")
    write_flavour(A, base="../parent")
    found = printed("install", "./a", "--skip-instance", "--dry-run", "-o", "yaml")
    assert [each["spec"]["operator"]["name"] for each in found] == ["child", "a"]
    assert 'Task "t0" will keep it from being installed' in kudo("package", "create", A).err

    write_needing(Path("parent/child"))
    assert kudo("package", "create", A, "-w").err == ""
    assert printed("install", "./a-2.0.0.tgz", "--dry-run", "-o", "yaml")


def test_package_add_knows_what_is_inherited(kudo, monkeypatch, tmp_path):
    monkeypatch.chdir(write_flavour(A))
    monkeypatch.setattr("sys.stdin", io.StringIO("size\ninteger\n3\n\n\n\n"))
    assert kudo("package", "add", "parameter").code == 0
    monkeypatch.setattr("sys.stdin", io.StringIO("again\n\nmain\n\nall\nserver\n\n\n\n"))
    assert kudo("package", "add", "plan").code == 0
    assert {"size", "image"} < set(kudo("package", "list", "parameters").out.split())
    assert {"again", "deploy"} < set(kudo("package", "list", "plans").out.split())
    assert "deploy" not in Path("operator.yaml").read_text()


def test_the_python_interface_takes_a_flavour(kudo):
    write_flavour(A, base="mariadb, operatorVersion: 2.0.0")
    assert kudo_py.verify_package(A).valid
    assert "backup" in kudo_py.load_package(A).operator_version["spec"]["plans"]
    assert kudo_py.render_package(A)[0]["metadata"]["labels"]["kudo.dev/operator"] == "a"
