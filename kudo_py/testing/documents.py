"""Parses test files into YAML documents that know their file and line."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from kudo_py import kyaml
from kudo_py.api.base import Json, Model
from kudo_py.errors import KudoError, suggest
from kudo_py.packages.files.document import Location, SourceFile, parse_file
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.sandbox.scripts.resource import SCRIPT
from kudo_py.testing.schema import GROUPS, KuttlSettings, ShellCommand

M = TypeVar("M", bound=Model)
S = TypeVar("S", bound=KuttlSettings)
Warn = Callable[[str], None]

COMMAND_KINDS = (SCRIPT.name, "CommandAssert")
_SETTINGS = ("TestSuite", "TestStep", "TestAssert")
# Later versions of kuttl act on these. Ignored, they would check nothing or use the wrong cluster.
_UNSUPPORTED = re.compile(r'Unknown key "(kubeconfig|context|resourceRefs|assertAll|assertAny)"')


@dataclass(frozen=True)
class YamlDocument:
    source: str
    node: kyaml.Node
    body: Json

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def name(self) -> str:
        return str(self.metadata.get("name") or "")

    @property
    def metadata(self) -> Json:
        return self.body.get("metadata") or {}

    @property
    def is_settings(self) -> bool:
        """Whether this is a TestSuite, TestStep or TestAssert, and not an object for the
        cluster."""
        return self.body["apiVersion"].partition("/")[0] in GROUPS and self.kind in _SETTINGS

    @property
    def is_about_commands(self) -> bool:
        """Whether this is a CommandScript or a CommandAssert, or a misspelling of one."""
        group = self.body["apiVersion"].partition("/")[0]
        return group == SCRIPT.group or (group in GROUPS and self.kind in COMMAND_KINDS)

    def place(self, *location: str | int) -> str:
        return f"{self.source}:{kyaml.line_in(self.node, location)}"

    def error_at(self, message: str, *location: str | int) -> KudoError:
        return KudoError(f"{self.place(*location)}: {message}")

    def strictly(self, model: type[M]) -> M:
        """Parse the document as `model`, and raise for an unknown or repeated key too."""
        _constructed(self.node, self.source, allow_duplicates=False)
        read = parse_file(_DocumentSource(Path(self.source), "", self), model)
        if findings := [*read.unknown_keys, *read.wrong_values.values()]:
            raise PackageError(findings)
        return read.content

    def settings(self, model: type[S], warn: Warn) -> S:
        """Parse the document as `model`. An unknown key is only a warning, as kuttl ignores it."""
        read = parse_file(_DocumentSource(Path(self.source), "", self), model)
        if read.wrong_values:
            raise PackageError(read.wrong_values.values())
        for finding in read.unknown_keys:
            if key := _UNSUPPORTED.match(finding.message):
                raise KudoError(
                    f"{finding.file}:{finding.line}: `{key[1]}` belongs to a later kuttl, and is "
                    "not supported. Do its work in a command."
                )
            warn(f"{finding} It is ignored.")
        for number, command in enumerate(read.content.commands):
            if problem := _problem_with(command):
                raise self.error_at(problem, "commands", number)
        return read.content


@dataclass(frozen=True)
class _DocumentSource(SourceFile):
    """Presents one document as a whole file, for `parse_file`."""

    document: YamlDocument

    def parse(self) -> Any:
        return self.document.body

    def finding(self, location: Location, message: str) -> Finding:
        return Finding(self.path, kyaml.line_in(self.document.node, location), message)


def decoded(data: bytes, source: str) -> str:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise KudoError(f"{source}:{line}: The file is not UTF-8 text. Save it as UTF-8.") from None


def parse(data: bytes, source: str) -> list[YamlDocument]:
    documents: list[YamlDocument] = []
    for node in kyaml.compose(decoded(data, source), source=source):
        body = _constructed(node, source, allow_duplicates=True)
        documents += _objects_in(YamlDocument(source, node, body))
    return documents


def _constructed(node: kyaml.Node, source: str, *, allow_duplicates: bool) -> Any:
    return kyaml.construct(
        node, source=source, read_scalar=lambda each: each.value, allow_duplicates=allow_duplicates
    )


def _objects_in(document: YamlDocument) -> Iterator[YamlDocument]:
    body: Any = document.body
    if not isinstance(body, dict):
        raise document.error_at("This is not an object. Write a map with `apiVersion` and `kind`.")
    for key in ("apiVersion", "kind"):
        if not (isinstance(body.get(key), str) and body[key]):
            raise document.error_at(f"`{key}` is missing, or is not text. Add it.", key)
    if not isinstance(document.metadata, dict):
        raise document.error_at("`metadata` must be a map of `key: value` lines.", "metadata")
    for key in ("name", "namespace"):
        if not isinstance(document.metadata.get(key) or "", str):
            raise document.error_at(f"`metadata.{key}` must be text. Quote it.", "metadata", key)
    is_known = document.is_settings or document.is_about_commands
    if body["apiVersion"].startswith("kuttl.dev/") and not is_known:
        raise document.error_at(
            f'There is no kind "{document.kind}". {suggest(document.kind, _SETTINGS)}', "kind"
        )
    if body["kind"] == "List" and isinstance(items := body.get("items"), Sequence):
        for item in items:
            yield from _objects_in(YamlDocument(document.source, document.node, item))
    else:
        yield document


def _problem_with(command: ShellCommand) -> str:
    if bool(command.command.strip()) == bool(command.script.strip()):
        return "Give exactly one of `command` and `script`."
    if command.script and command.namespaced:
        return "`namespaced` cannot go with `script`. Use $NAMESPACE in the script."
    return ""
