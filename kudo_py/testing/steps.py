"""Reads a case's folder into steps."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from kudo_py.api.base import Json
from kudo_py.errors import KudoError, suggest
from kudo_py.testing import script_files, skipped
from kudo_py.testing.commands import expand_variables
from kudo_py.testing.documents import Warn, YamlDocument
from kudo_py.testing.reading import SUFFIXES, files_in, read_file, read_objects
from kudo_py.testing.schema import Collector, Deletion, TestAssert, TestStep
from kudo_py.testing.script_files import CommandAssert, Script

_ENTRY = re.compile(r"(\d+)-[^.]+((\.gotmpl)?\.ya?ml)?", re.IGNORECASE)
_TITLE = re.compile(r"(?:\d+-)?([^.]*)")
_NEARLY_A_CHECK = re.compile(r"(asserts?|assertions?|errors?)(_|$)")
_COLLECTORS = ("pod", "events", "command")


@dataclass
class CaseStep:
    """One numbered step: what it does, and which objects must and must not exist afterwards."""

    number: int
    title: str = ""
    actions: TestStep = field(default_factory=TestStep)
    checks: TestAssert = field(default_factory=TestAssert)
    written: dict[str, YamlDocument] = field(default_factory=dict)
    """The TestStep and the TestAssert as documents, by kind."""
    applied: list[YamlDocument] = field(default_factory=list)
    wanted: list[YamlDocument] = field(default_factory=list)
    unwanted: list[YamlDocument] = field(default_factory=list)
    scripts: list[Script] = field(default_factory=list)
    command_asserts: list[CommandAssert] = field(default_factory=list)

    @property
    def name(self) -> str:
        title = self.actions.metadata.get("name") or self.title
        return f"{self.number}-{title}" if title else str(self.number)

    @property
    def about_commands(self) -> list[YamlDocument]:
        scripts = [each.document for each in self.scripts]
        return scripts + [each.document for each in self.command_asserts]


def has_steps(folder: Path) -> bool:
    """Return whether a folder is a case. A misnamed step counts, so that it is reported."""
    return any(_ENTRY.fullmatch(entry.name) for entry in folder.iterdir()) or any(
        skipped.is_part_of_a_test(file, folder) for file in skipped.skipped_files(folder, (), "")
    )


async def load_steps(
    folder: Path, environment: Mapping[str, str], warn: Warn, template_vars: Json | None = None
) -> list[CaseStep]:
    steps, numbered = [], _files_by_number(folder)
    template_data = {"Namespace": environment.get("NAMESPACE"), "Vars": template_vars or {}}
    for number, files in sorted(numbered.items()):
        step = CaseStep(number)
        for file in files:
            _add_file(step, file, template_data, warn)
        await _add_references(step, folder, environment, template_data)
        _separate_scripts(step)
        for document in step.applied:
            if not (document.name or document.metadata.get("generateName")):
                raise document.error_at("An object to apply needs `metadata.name`. Add it.")
        steps.append(step)
    read, commands = chain(*numbered.values()), "\n".join(chain(*map(_texts_with_paths, steps)))
    skipped.report(skipped.skipped_files(folder, read, commands), folder, warn)
    return steps


def _texts_with_paths(step: CaseStep) -> Iterator[str]:
    yield from (*step.actions.apply, *step.actions.asserts, *step.actions.error)
    for command in (*step.actions.commands, *step.checks.commands):
        yield command.command or command.script


def _files_by_number(folder: Path) -> dict[int, list[Path]]:
    files: dict[int, list[Path]] = defaultdict(list)
    for entry in sorted(folder.iterdir()):
        if not (named := _ENTRY.fullmatch(entry.name)):
            continue
        if entry.is_dir():
            inside = (each for each in files_in(entry) if each.suffix.lower() in ("", *SUFFIXES))
            files[int(named[1])].extend(each for each in inside if not each.name.endswith("~"))
        elif not entry.name.endswith("~"):
            files[int(named[1])].append(entry)
    return files


def _add_file(step: CaseStep, file: Path, template_data: Json, warn: Warn) -> None:
    title = _TITLE.findall(file.name)[0]
    role = title.partition("-")[0].lower()
    objects = {"assert": step.wanted, "errors": step.unwanted}.get(role, step.applied)
    if objects is step.applied:
        step.title = step.title or title
        if _NEARLY_A_CHECK.match(role):
            warn(f"{file} is applied. To check its objects, name it like 01-assert-pods.yaml.")
    if not (documents := read_file(file, template_data)):
        warn(f"{file} is empty, so it does and checks nothing.")
    for document in documents:
        if not document.is_settings:
            objects.append(document)
            continue
        if earlier := step.written.get(document.kind):
            raise document.error_at(
                f"The step already has a {document.kind}, at {earlier.place()}. Merge the two."
            )
        step.written[document.kind] = document
        if document.kind == "TestStep" and objects is step.applied:
            step.actions = _actions(document, warn)
        elif document.kind == "TestAssert" and objects is step.wanted:
            step.checks = _checks(document, warn)
        else:
            homes = {
                "TestStep": f"a file such as {step.number:02}-install.yaml",
                "TestAssert": f"{step.number:02}-assert.yaml",
            }
            home = homes.get(document.kind, "kudo-test.yaml")
            raise document.error_at(f"A {document.kind} does not belong here. Move it to {home}.")


def _separate_scripts(step: CaseStep) -> None:
    """Take the CommandScripts and CommandAsserts out of the step's objects."""
    for objects in (step.applied, step.wanted, step.unwanted):
        for document in [each for each in objects if each.is_about_commands]:
            objects.remove(document)
            match script_files.read(document):
                case Script() as script if objects is step.applied:
                    step.scripts.append(script)
                case CommandAssert() as check if objects is step.wanted:
                    step.command_asserts.append(check)
                case misplaced:
                    role = "script" if isinstance(misplaced, Script) else "assert"
                    raise document.error_at(
                        f"A {document.kind} does not belong here. "
                        f"Move it to {step.number:02}-{role}.yaml."
                    )


def _actions(document: YamlDocument, warn: Warn) -> TestStep:
    actions = document.settings(TestStep, warn)
    for number, deletion in enumerate(actions.delete):
        if not (deletion.api_version and deletion.kind):
            raise document.error_at("Give `apiVersion` and `kind` to delete.", "delete", number)
        known = {field.alias for field in Deletion.model_fields.values()}
        if document.body["delete"][number].keys() - known and not (
            deletion.name or deletion.labels
        ):
            raise document.error_at(
                f"With its unknown key ignored, this would delete every {deletion.kind}. "
                "Choose by `name` or `labels`, or remove the key.",
                *("delete", number),
            )
    return actions


def _checks(document: YamlDocument, warn: Warn) -> TestAssert:
    checks = document.settings(TestAssert, warn)
    if checks.timeout < 0:
        raise document.error_at("`timeout` cannot be negative.", "timeout")
    for number, collector in enumerate(checks.collectors):
        if problem := _problem_with(collector):
            warn(f"{document.place('collectors', number)}: {problem} It is ignored.")
    return checks.replace(collectors=tuple(c for c in checks.collectors if not _problem_with(c)))


def _problem_with(collector: Collector) -> str:
    if collector.subject not in _COLLECTORS:
        return f'There is no collector "{collector.type}". {suggest(collector.type, _COLLECTORS)}'
    if collector.subject == "pod" and not (collector.pod or collector.selector):
        return "This collector needs `pod` or `selector`."
    if collector.subject == "command" and not collector.command.strip():
        return "This collector needs `command`."
    return ""


async def _add_references(
    step: CaseStep, folder: Path, environment: Mapping[str, str], template_data: Json
) -> None:
    for key, references, objects in (
        ("apply", step.actions.apply, step.applied),
        ("assert", step.actions.asserts, step.wanted),
        ("error", step.actions.error, step.unwanted),
    ):
        for number, reference in enumerate(references):
            try:
                if not (path := expand_variables(reference, environment)):
                    raise KudoError(f'"{reference}" is empty. Set its variable.')
                found = await read_objects(path, folder, template_data=template_data)
                if not found and objects is not step.applied:
                    raise KudoError(
                        f'"{reference}" has no object, so it checks nothing. Of a folder, only the '
                        "YAML and JSON files directly in it are read."
                    )
                objects += found
            except KudoError as error:
                raise step.written["TestStep"].error_at(str(error), key, number) from None
