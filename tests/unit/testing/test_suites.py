"""All that `kudo test` settles before it touches a cluster."""

from pathlib import Path

import pytest
import yaml

from kudo_py.cli import main
from kudo_py.testing.kubeconfig import NAME, current_context, link_in_current_folder
from kudo_py.testing.suite import find_cases, load_suite
from tests.support.samples.kuttl import settings, suite, write

CASES = {"cases/one/00-assert.yaml": "", "cases/two/00-assert.yaml": ""}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, CASES))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    return tmp_path


@pytest.mark.parametrize("name", ["kudo-test.yaml", "kuttl-test.yaml", "kudo-test.yml"])
def test_flags_beat_the_file_which_beats_the_defaults(here, name):
    write(here, {name: suite("startKIND: true\nstartKUDO: true\nskipDelete: true\nparallel: 2")})
    loaded = load_suite(None, {"start_control_plane": True, "skip_delete": False}, pytest.fail)
    assert (loaded.start_control_plane, loaded.start_kind) == (True, False)
    assert (loaded.skip_delete, loaded.parallel, loaded.timeout) == (False, 2, 30)


def test_cases_are_found_once_each_and_told_apart(here):
    write(here, {"more/one/00-a.yaml": "", "more/data/a.yaml": "", "more/.git/00-a.yaml": ""})
    warnings = []
    loaded = load_suite(None, {"test_dirs": ("cases", "more", "./cases/")}, pytest.fail)
    names = [case.name for case in find_cases(loaded, None, warnings.append)]
    assert names == ["cases/one", "two", "more/one"]
    assert warnings == ["Left out, with no step such as 00-assert.yaml: more/data."]
    assert [case.name for case in find_cases(loaded, "^t", warnings.append)] == ["two"]


@pytest.mark.parametrize(
    ("config", "line", "said"),
    [
        (None, "", "There is no kudo-test.yaml here"),
        (None, "--config gone.yaml", "Cannot read gone.yaml"),
        (None, "--config cases", "cases: It is not a regular file"),
        (None, "gone", "Cannot open the test folder gone"),
        (None, ".", "There is no test case in ."),
        (None, "cases/one", "cases --test one`"),
        (None, "cases --test twu", 'Did you mean "two"?'),
        (None, "cases --test (", "--test takes a regular expression"),
        (None, "cases --crd-dir gone", "Cannot read gone"),
        (None, "cases --manifest-dir gone", "Cannot read gone"),
        (None, "cases --start-kind --start-control-plane", "Give only one of"),
        ("", "", "kudo-test.yaml holds no TestSuite"),
        (settings("TestSuite"), "", "kudo-test.yaml has no `testDirs`"),
        (f"{suite()}---\n{suite()}", "", "This is a second TestSuite"),
        (suite("timeout: 30s"), "", "kudo-test.yaml:3: `timeout` must be an integer"),
        (suite("parallel: -1"), "", "kudo-test.yaml:3: `parallel` cannot be negative"),
        (suite("reportFormat: html"), "", "kudo-test.yaml:3: `reportFormat` must be"),
        (suite("namespace: A_B"), "", "kudo-test.yaml:3: This cannot name a namespace"),
        (suite("startKind: true"), "", ':3: Unknown key "startKind". Did you mean "startKIND"?'),
        (suite("startKIND: true\nstartControlPlane: true"), "", "Set only one of"),
        (suite("simulateNode: true"), "", "`simulateNode` needs `startControlPlane: true`"),
        (suite("reportName: mine"), "--report json", "mine.json exists and is not a test report"),
    ],
)
def test_a_bad_suite_is_refused(here, capsys, config, line, said):
    write(here, {"mine.json": "[]"} | ({} if config is None else {"kudo-test.yaml": config}))
    with pytest.raises(SystemExit) as caught:
        main(["test", *line.split()])
    assert caught.value.code == 255
    assert said in capsys.readouterr().err


def test_the_kubeconfig_is_the_current_context_alone_with_whole_paths(here):
    first = {
        "current-context": "dev",
        "contexts": [{"name": "dev", "context": {"cluster": "c", "user": "u", "namespace": "n"}}],
        "clusters": [],
        "users": [{"name": "u", "user": {"tokenFile": "token"}}],
    }
    cluster = {"server": "https://127.0.0.1:1"}
    second = {
        "contexts": [],
        "clusters": [{"name": "production", "cluster": {}}, {"name": "c", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": "secret"}}],
    }
    write(here, {"a/config": yaml.dump(first), "a/token": "t", "b/config": yaml.dump(second)})
    copy = yaml.safe_load(current_context("a/config:gone:b/config"))
    assert copy["clusters"] == [{"name": "dev", "cluster": cluster}]
    assert copy["users"] == [{"name": "dev", "user": {"tokenFile": str(here / "a/token")}}]
    assert copy["contexts"] == [{"name": "dev", "context": {"cluster": "dev", "user": "dev"}}]


def test_only_a_dead_link_of_our_own_gives_way_to_the_kubeconfig(here):
    ours, link = write(here, {f"run/{NAME}": ""}) / "run" / NAME, Path("kubeconfig")
    link.symlink_to(here / "killed" / NAME)
    with link_in_current_folder(ours) as used:
        assert (used, link.readlink()) == (here / link, ours)
        with link_in_current_folder(here / "another-run" / NAME) as second:
            assert second == here / "another-run" / NAME
    link.symlink_to("unmounted")
    with link_in_current_folder(ours) as used:
        assert used == ours
    assert link.readlink() == Path("unmounted")
