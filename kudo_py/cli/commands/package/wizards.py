"""Asks the questions that define a parameter, a plan or a task, and returns its YAML entry."""

import shlex
from collections.abc import Callable
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.parameters import Parameter
from kudo_py.api.tasks import PipeEntry, Task
from kudo_py.cli.commands.package.prompts import ask, ask_all, choose, confirm, not_one_of, one_of
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.parameters.values import TYPES, BadValueError, typed_value
from kudo_py.engine.spec.parsed_version import CLEANUP, ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.engine.spec.validation import STRATEGIES
from kudo_py.errors import KudoError, listing
from kudo_py.packages.files.folder import is_hidden
from kudo_py.packages.loading.parameters import octal_ambiguity, stored_value
from kudo_py.tasks.kinds.pipe import pipes
from kudo_py.tasks.registry import KINDS, task_templates

_OBJECTS = '# Kubernetes objects go here, with a line of "---" between them.\n'
_VALUES = "# The parameters of the child Instance go here, one `name: value` to a line.\n"
_MOUNT = "/out"
_POD = f"""\
apiVersion: v1
kind: Pod
spec:
  volumes:
    - name: out
      emptyDir: {{}}
  initContainers:
    - name: make
      image: docker.io/library/busybox
      # Replace this with a command that writes the task's files.
      command: ["true"]
      volumeMounts:
        - name: out
          mountPath: {_MOUNT}
"""


def ask_parameter(parsed_version: ParsedVersion) -> Json:
    def usable(name: str) -> str:
        if ";" in name or "," in name:
            return 'A name cannot hold ";" or ",".'
        return not_one_of([each.lower() for each in parsed_version.parameters])(name.lower())

    entry: Json = {"name": ask("Parameter name", usable)}
    entry["type"] = choose("Type", TYPES, "string")
    declared = Parameter(value_type=entry["type"])
    if text := ask(
        "Default (blank for none)", lambda text: _check_default(declared, text), default=""
    ):
        entry["default"] = stored_value(declared, text, "jinja")
    else:
        entry["required"] = confirm("Must an Instance give a value?", default=True)
    entry["displayName"] = ask("Display name", default="")
    entry["description"] = ask("Description", default="")
    if plans := [name for name in parsed_version.plans if name != CLEANUP]:
        question = f"Plan to run when it changes ({listing(plans)}; blank for the usual)"
        entry["trigger"] = ask(question, one_of(plans), default="")
    return _without_blanks(entry)


def ask_plan(parsed_version: ParsedVersion) -> Json:
    """Ask for a plan, and return a map from its name to its definition."""
    if not parsed_version.tasks:
        raise KudoError("A plan is made of tasks, and there are none. Run `kudo package add task`.")

    def step(name: str) -> Json:
        question = f"Task ({listing(parsed_version.tasks)})"
        return {"name": name, "tasks": ask_all(question, one_of(parsed_version.tasks))}

    def phase(name: str) -> Json:
        strategy = choose("Strategy of its steps", STRATEGIES, "serial")
        return {"name": name, "strategy": strategy, "steps": _ask_several("Step name", step)}

    name = ask("Plan name", not_one_of(parsed_version.plans))
    strategy = choose("Strategy of its phases", STRATEGIES, "serial")
    return {name: {"strategy": strategy, "phases": _ask_several("Phase name", phase)}}


def ask_task(parsed_version: ParsedVersion) -> tuple[Json, dict[str, str]]:
    """Ask for a task, and return it with a starting text for each template that it names.

    A kind that has no questions here starts from its own example.
    """
    name = ask("Task name", not_one_of(parsed_version.tasks))
    kind = choose("Kind", _kinds_for(parsed_version), "Apply")
    ask_spec, text = _TASK_WIZARDS.get(kind, (lambda _: KINDS[kind].example, _OBJECTS))
    task = {"name": name, "kind": kind, "spec": _without_blanks(ask_spec(parsed_version))}
    return task, dict.fromkeys(task_templates(Task.model_validate(task)), text)


def _kinds_for(parsed_version: ParsedVersion) -> list[str]:
    return [
        name
        for name, kind in KINDS.items()
        if parsed_version.spec.chart or not kind.has_field(FieldType.CHART_PART)
    ]


def _ask_resources_spec(parsed_version: ParsedVersion) -> Json:
    return {"resources": ask_all("Template", _check_template_name)}


def _ask_toggle_spec(parsed_version: ParsedVersion) -> Json:
    parameter = _ask_toggle_parameter(parsed_version)
    return {"parameter": parameter, **_ask_resources_spec(parsed_version)}


def _ask_pipe_spec(parsed_version: ParsedVersion) -> Json:
    return {
        "pod": ask("Template of the pod", _check_template_name),
        "pipe": _ask_several("Key of a file to keep", _ask_pipe_entry, _check_pipe_key),
    }


def _ask_exec_spec(parsed_version: ParsedVersion) -> Json:
    return {
        "pod": ask("Name of the pod", default="{{ name }}-0"),
        "command": shlex.split(ask("Command", _check_command)),
        "output": ask("Output that keeps what it prints (blank for none)", default=""),
    }


def _ask_helm_spec(parsed_version: ParsedVersion) -> Json:
    return {"part": choose("Part of the chart", helm_hooks.PARTS, helm_hooks.RESOURCES)}


def _ask_child_spec(parsed_version: ParsedVersion) -> Json:
    return {
        "package": ask("Package (a name, a URL or a path such as ./child)"),
        "operatorVersion": ask("Its operatorVersion (blank for the newest)", default=""),
        "parameterFile": ask(
            "Template of its parameters (blank for none)", _check_template_name, default=""
        ),
    }


def _ask_wait_spec(parsed_version: ParsedVersion) -> Json:
    if duration := ask("Duration (blank to wait for an object)", default=""):
        return {"duration": duration}
    return {
        "apiVersion": ask("API version of the object", default="v1"),
        "kind": ask("Its kind"),
        "name": ask("Its name", default="{{ name }}"),
        "condition": ask("CEL condition (blank if it need only exist)", default=""),
    }


_TASK_WIZARDS: dict[str, tuple[Callable[[ParsedVersion], Json], str]] = {
    "Apply": (_ask_resources_spec, _OBJECTS),
    "Delete": (_ask_resources_spec, _OBJECTS),
    "Toggle": (_ask_toggle_spec, _OBJECTS),
    "Pipe": (_ask_pipe_spec, _POD),
    "Exec": (_ask_exec_spec, ""),
    "KudoOperator": (_ask_child_spec, _VALUES),
    "Helm": (_ask_helm_spec, ""),
    "Wait": (_ask_wait_spec, ""),
}
"""The questions for each kind of task's `spec`, and the starting text of its templates."""


def _check_command(text: str) -> str:
    try:
        words = shlex.split(text)
    except ValueError as error:
        return f"{error}. Quote it as for a shell."
    is_cut = any(word.count("{{") > word.count("}}") for word in words)
    return 'Quote each word that has Jinja in it, as in "{{ name }}".' if is_cut else ""


def _ask_several(
    question: str, rest: Callable[[str], Json], *rules: Callable[[str], str]
) -> list[Any]:
    """Ask for one or more entries, each with a name of its own."""
    entries: dict[str, Json] = {}
    name = ask(question, *rules)
    while name:
        entries[name] = rest(name)
        name = ask(f"{question} (blank to end)", not_one_of(entries), *rules, default="")
    return list(entries.values())


def _check_default(declared: Parameter, text: str) -> str:
    try:
        typed_value(declared, stored_value(declared, text, "jinja"))
    except BadValueError as error:
        return f"It {error}"
    return f"It {problem}" if (problem := octal_ambiguity(declared, text)) else ""


def _ask_toggle_parameter(parsed_version: ParsedVersion) -> str:
    parameters = parsed_version.spec.parameters
    if names := [each.name for each in parameters if each.value_type in ("boolean", "string", "")]:
        return choose("Parameter that switches it", names)
    raise KudoError("A Toggle needs a boolean parameter. Run `kudo package add parameter` first.")


def _check_template_name(name: str) -> str:
    if any(not part or is_hidden(part) for part in name.split("/")):
        return "Give a path below templates/, with no hidden or empty part."
    return (
        "" if name.endswith((".yaml", ".yml", ".j2", ".star")) else f'Did you mean "{name}.yaml"?'
    )


def _check_pipe_key(key: str) -> str:
    problems = pipes.entry_problems(PipeEntry(key=key, file="any", kind="Secret"))
    return next((f"The task {problem}" for problem in problems), "")


def _ask_pipe_entry(key: str) -> Json:
    file = ask("Its path in the pod", default=f"{_MOUNT}/{key}")
    return {"key": key, "file": file, "kind": choose("Kept as", ("Secret", "ConfigMap"), "Secret")}


def _without_blanks(entry: Json) -> Json:
    return {key: value for key, value in entry.items() if value != ""}
