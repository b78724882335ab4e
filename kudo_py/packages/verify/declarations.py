"""Finds problems in declarations that allow an install, but should be fixed before publishing."""

import re
from collections.abc import Iterator

from kudo_py.api.names import is_valid_name
from kudo_py.api.parameters import Parameter
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.parameters.values import BadValueError, shown
from kudo_py.engine.secrets.secret_names import is_named_like_a_secret
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.declarations import probes
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.validation import repeats
from kudo_py.errors import suggest
from kudo_py.packages.contents import PackageContents
from kudo_py.packages.files.document import Location
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.loading.checks import invalid_version_message, list_declarations
from kudo_py.packages.loading.schema import OperatorFile, ParameterEntry, ParamsFile
from kudo_py.packages.verify import kudo_compat
from kudo_py.packages.versions import parse_version
from kudo_py.tasks.registry import check_task

_Problems = Iterator[tuple[Location, str]]
_JINJA = re.compile(r"\{[{%].*[}%]\}", re.DOTALL)
_ONLY_FOR_PARAMETERS = ("trigger", "immutable")


def errors(contents: PackageContents) -> Iterator[Finding]:
    operator, params, parsed_version = contents.operator, contents.params, contents.parsed_version
    for at, message in _operator_problems(operator.content, parsed_version):
        if at not in operator.wrong_values:
            yield operator.source.finding(at, message)
    for at, message in (*_name_problems(params.content), *_group_problems(params.content)):
        if at not in params.wrong_values:
            yield params.source.finding(at, message)
    said = "\n".join(finding.message for finding in (*contents.errors, *contents.tolerated_errors))
    for each in list_declarations(operator, params, parsed_version):
        for at, problem in _entry_problems(each.entry, each.parameter, parsed_version):
            if f"{each.subject.partition(' ')[2]} {problem}" not in said:
                yield each.finding(at, problem)
        for key in _ONLY_FOR_PARAMETERS if each.source is operator.source else ():
            if getattr(each.entry, key):
                yield each.finding((key,), f"has `{key}`, which only a parameter can. Remove it.")


def warnings(contents: PackageContents) -> Iterator[Finding]:
    operator, engine = contents.operator, contents.templates.engine
    if not (operator.content.template_engine or ("templateEngine",) in operator.wrong_values):
        yield operator.source.finding(
            (),
            f"`templateEngine` is absent, so it is guessed from the templates. "
            f"Add `templateEngine: {engine}`.",
        )
    extends = operator.content.extends
    if extends and is_valid_name(extends.package) and not extends.operator_version:
        version = contents.lineage.layers[-2].release.operator_version
        message = (
            "`extends` takes whichever version is newest, so the package can change by itself."
        )
        yield operator.source.finding(("extends",), f"{message} Add `operatorVersion: {version}`.")
    for at, message in probes.endless_streams(contents.parsed_version.spec):
        yield operator.source.finding(at, message)
    if contents.templates.conventions.accepts_unknown_types:
        yield from kudo_compat.unknown_type_warnings(contents.params)
    yield from _serial_quorums(contents)
    yield from _unsplit_commands(contents)


def _unsplit_commands(contents: PackageContents) -> Iterator[Finding]:
    spec = contents.parsed_version.spec
    commands: list[tuple[Location, tuple[str, ...] | None]] = [
        *((("probes", index), each.command) for index, each in enumerate(spec.probes)),
        *((("tasks", index, "spec"), each.spec.command) for index, each in enumerate(spec.tasks)),
    ]
    for at, command in commands:
        if command and " " in _JINJA.sub("", command[0]).strip():
            yield contents.operator.source.finding(
                (*at, "command"),
                f"No shell splits a `command`, so {shown(command[0])} is the name of its program. "
                "Put a comma between the words, or start with `sh, -c`.",
            )


def _serial_quorums(contents: PackageContents) -> Iterator[Finding]:
    parsed_version = contents.parsed_version
    for name, plan in parsed_version.plans.items():
        for position, phase, step in steps_of(plan):
            if step.need and not step.item_timeout and parsed_version.is_serial(phase.strategy):
                yield contents.operator.source.finding(
                    (*inline.step_path(name, *position), "need"),
                    f'Step "{step.name}" takes its items in turn, so one that hangs holds up the '
                    "rest. Give its phase `strategy: parallel`, or the step an `itemTimeout`.",
                )


def _operator_problems(file: OperatorFile, parsed_version: ParsedVersion) -> _Problems:
    if not file.kubernetes_version:
        message = "`kubernetesVersion` is missing. Add the oldest that it supports, such as 1.30.0."
        yield ("kubernetesVersion",), message
    for key, text in (("appVersion", file.app_version), ("kudoVersion", file.kudo_version)):
        if text and parse_version(text) is None:
            yield (key,), invalid_version_message(key, text)
    name, templates = file.namespace_manifest, parsed_version.spec.templates
    if name and name not in templates:
        message = f'`namespaceManifest` names the unknown template "{name}".'
        yield ("namespaceManifest",), f"{message} {suggest(name, templates)}"
    # Loading checks only the tasks that a plan runs, and in the same words.
    for index, task in enumerate(file.tasks):
        if not task.name:
            yield ("tasks", index), "This task has no `name`. Add one."
        for problem in check_task(task, parsed_version):
            yield ("tasks", index), f'Task "{task.name}" {problem}'


def _name_problems(file: ParamsFile) -> _Problems:
    first_spelling: dict[str, str] = {}
    for index, entry in enumerate(file.parameters):
        at, name = ("parameters", index, "name"), entry.name
        if (other := first_spelling.setdefault(name.lower(), name)) != name:
            yield at, f'Parameter "{name}" differs from "{other}" only in case. Rename one.'
        if not name:
            yield at, "This parameter's name is empty. Give it one."
        if ";" in name or "," in name:
            yield at, f'Parameter "{name}" has ";" or "," in its name. Rename it.'


def _group_problems(file: ParamsFile) -> _Problems:
    names = [group.name for group in file.groups]
    for name, index in repeats(names).items():
        yield ("groups", index, "name"), f'Group "{name}" is declared twice. Remove one.'
    for index, name in enumerate(names):
        if "/" in name:
            yield ("groups", index, "name"), f'Group "{name}" has "/" in its name. Rename it.'
    for index, entry in enumerate(file.parameters):
        if entry.group and entry.group not in names:
            message = f'Parameter "{entry.name}" is in the unknown group "{entry.group}".'
            hint = suggest(entry.group, names) if names else "Declare it under `groups`."
            yield ("parameters", index, "group"), f"{message} {hint}"


def _entry_problems(
    entry: ParameterEntry, parameter: Parameter, parsed_version: ParsedVersion
) -> _Problems:
    if "enum" in entry.model_fields_set and not entry.enum:
        yield ("enum",), "has an empty `enum`. List the values that it allows, or remove the key."
    for position, member in enumerate(parameter.enum):
        try:
            parsed_version.value(parameter.replace(enum=()), member)
        except BadValueError as error:
            yield ("enum", position), str(error)
    has_no_value = entry.default is None and not entry.generate
    if has_no_value and entry.immutable and not entry.required:
        yield (
            ("immutable",),
            "is immutable, so it could stay empty for ever. Give it a default, or require it.",
        )
    if has_no_value and entry.advanced and entry.required:
        yield (
            ("advanced",),
            "is advanced, so a form hides it, yet it needs a value. "
            "Give it a default, or `required: false`.",
        )


def undeclared_secrets(contents: PackageContents) -> Iterator[tuple[Finding, bool]]:
    """Yield each value named like a secret but not declared as one, and whether that is an error.

    It is only a warning in a KUDO package, which KUDO must still be able to read, and for a chart's
    value or a base's parameter, which someone else has named.
    """
    for each in list_declarations(contents.operator, contents.params, contents.parsed_version):
        entry = each.entry
        is_decided = entry.generate or "secret" in entry.model_fields_set
        is_text = entry.type in ("", "string") and not entry.enum
        is_switch = str(entry.default).lower() in ("true", "false")
        if is_text and is_named_like_a_secret(entry.name) and not (is_decided or is_switch):
            finding = each.finding(
                ("name",),
                "is named like a secret, and its value would be shown in status, events and logs. "
                "Add `secret: true`, or `secret: false` if it is none.",
            )
            is_foreign = entry.chart_value or contents.lineage.is_inherited(finding)
            yield finding, contents.templates.conventions.requires_secret_field and not is_foreign
