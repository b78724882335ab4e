"""Loads a suite from its file and flags, and finds its cases."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.names import NAMESPACE_RULE, is_valid_namespace
from kudo_py.errors import KudoError, listing, suggest
from kudo_py.testing.documents import Warn, YamlDocument
from kudo_py.testing.reading import read_file
from kudo_py.testing.schema import TestSuite
from kudo_py.testing.steps import has_steps

_FILES = [f"{stem}-test.{suffix}" for stem in ("kudo", "kuttl") for suffix in ("yaml", "yml")]
_DEFAULTS = {"timeout": 30, "parallel": 8, "kind_context": "kind", "report_name": "kuttl-test"}
_STARTS = ("startControlPlane", "startKIND", "startKUDO")


@dataclass(frozen=True)
class Case:
    folder: Path
    name: str
    """The folder's name, or its whole path if another case has the same name."""
    template_vars: Json = field(default_factory=dict, compare=False)


def load_suite(config: Path | None, flags: Mapping[str, Any], warn: Warn) -> TestSuite:
    """Load the suite. `flags` are keyed by field, and override the file.

    Paths in both are relative to the current folder.
    """
    config = config or next((Path(name) for name in _FILES if Path(name).exists()), None)
    suite = _read(config, warn) if config else TestSuite()
    if flags.get("start_control_plane") and flags.get("start_kind"):
        raise KudoError("Give only one of --start-control-plane and --start-kind.")
    if flags.get("start_control_plane") or flags.get("start_kind"):
        suite = suite.replace(start_control_plane=False, start_kind=False)
    suite = suite.replace(**flags)
    suite = suite.replace(
        **{key: value for key, value in _DEFAULTS.items() if not getattr(suite, key)}
    )
    if suite.start_control_plane and suite.start_kind:
        raise KudoError(f"{config}: Set only one of `startControlPlane` and `startKIND`.")
    chosen = suite.start_control_plane or suite.start_kind or "start_control_plane" in flags
    if suite.simulate_node and not chosen:
        raise KudoError(f"{config}: `simulateNode` needs `startControlPlane: true`. Add that.")
    if not suite.test_dirs:
        lack = f"{config} has no `testDirs`" if config else f"There is no {_FILES[0]} here"
        raise KudoError(f"{lack}. Name a folder of test cases, or a TestSuite with --config.")
    return suite


def find_cases(suite: TestSuite, pattern: str | None, warn: Warn) -> list[Case]:
    folders = [each for name in suite.test_dirs for each in _case_folders(Path(name), warn)]
    folders = list({folder.resolve(): folder for folder in folders}.values())
    if pattern is not None:
        folders = _chosen(folders, pattern)
    uses = Counter(folder.name for folder in folders)
    return [Case(each, each.name if uses[each.name] == 1 else str(each)) for each in folders]


def _read(config: Path, warn: Warn) -> TestSuite:
    suites = [each for each in read_file(config) if each.is_settings and each.kind == "TestSuite"]
    if not suites:
        raise KudoError(
            f"{config} holds no TestSuite. Start it with `apiVersion: kuttl.dev/v1beta1` and "
            "`kind: TestSuite`."
        )
    document, *others = suites
    if others:
        raise others[0].error_at("This is a second TestSuite. Give each a file of its own.")
    for key in document.body:
        # Were it ignored, the tests would run on the user's own cluster.
        if key.lower().startswith("start") and key not in _STARTS:
            raise document.error_at(f'Unknown key "{key}". {suggest(key, _STARTS)}', key)
    suite = document.settings(TestSuite, warn)
    _check(suite, document)
    return suite


def _check(suite: TestSuite, document: YamlDocument) -> None:
    for key, value in (("timeout", suite.timeout), ("parallel", suite.parallel)):
        if value < 0:
            raise document.error_at(f"`{key}` cannot be negative.", key)
    if suite.report_format.lower() not in ("", "json", "xml"):
        raise document.error_at("`reportFormat` must be JSON or XML.", "reportFormat")
    if suite.namespace and not is_valid_namespace(suite.namespace):
        raise document.error_at(f"This cannot name a namespace. {NAMESPACE_RULE}", "namespace")


def _case_folders(directory: Path, warn: Warn) -> list[Path]:
    try:
        folders = sorted(
            each for each in directory.iterdir() if each.is_dir() and not each.name.startswith(".")
        )
    except OSError as error:
        raise KudoError(
            f"Cannot open the test folder {directory}: {error.strerror}. "
            "Paths start from the current folder, even in a --config file."
        ) from None
    cases = [folder for folder in folders if has_steps(folder)]
    if not cases and has_steps(directory):
        whole = directory.resolve()
        raise KudoError(
            f"{directory} is one case, not a folder of cases. "
            f"Run `kudo test {whole.parent} --test {whole.name}`."
        )
    if not cases:
        raise KudoError(
            f"There is no test case in {directory}. "
            "A case is a subfolder with files such as 00-install.yaml and 00-assert.yaml."
        )
    if idle := [str(folder) for folder in folders if folder not in cases]:
        warn(f"Left out, with no step such as 00-assert.yaml: {listing(idle)}.")
    return cases


def _chosen(folders: list[Path], pattern: str) -> list[Path]:
    try:
        chosen = [folder for folder in folders if re.search(pattern, folder.name)]
    except re.error as error:
        raise KudoError(f"--test takes a regular expression, and this has {error}.") from None
    if not chosen:
        names = [folder.name for folder in folders]
        raise KudoError(f'No test case matches "{pattern}". {suggest(pattern, names)}')
    return chosen
