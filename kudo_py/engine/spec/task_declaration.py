"""The facts about a task kind that the engine needs. Each kind in `tasks/kinds` supplies them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Any

from pydantic.alias_generators import to_snake

from kudo_py.api.base import Model
from kudo_py.api.tasks import Task

Path = tuple[str | int, ...]

_attribute = cache(to_snake)


class FieldType(Enum):
    """What a field of a task's `spec` holds."""

    PLAIN = auto()
    """A value that is used as it is written."""
    JINJA = auto()
    """Text with Jinja in it, or a list or a map of such texts."""
    EXPRESSION = auto()
    """A Jinja expression on `result`, which the kind evaluates once it has one."""
    CEL = auto()
    """A CEL expression on an object. It is a condition, unless its field is named `value`."""
    MANIFESTS = auto()
    """The names of templates that hold whole objects."""
    DOCUMENT = auto()
    """The name of a template that holds one YAML document, which the kind interprets."""
    PARAMETER = auto()
    """The name of a parameter."""
    CHART_PART = auto()
    """The name of a part of the package's Helm chart."""


@dataclass(kw_only=True)
class TaskDeclaration:
    """What can be known of a kind's tasks from their specs alone. Its functions are pure."""

    name: str
    """The `kind` that a task writes."""
    fields: Mapping[str, FieldType]
    """The fields of `TaskSpec` that it reads, as they are spelt in YAML.

    `outputs.value` stands for the `value` of each entry of the list `outputs`.
    """
    outputs: Callable[[Task], Iterable[str]] = lambda task: ()
    """Returns the names of the outputs that a task sets. Empty names are ignored."""
    sample_output: Callable[[Task], Any] = lambda task: None
    """Returns what stands for the task's output where no task runs, as in `kudo package render`.

    None means some text, and an empty map one that has every key that a template reads.
    """
    object_kinds: Callable[[Task], Iterable[str]] = lambda task: ()
    """Returns the kinds of the objects that a task creates and no template names, for manuals."""
    pipes: Callable[[Task, tuple[str, ...]], Iterable[tuple[str, str]]] = lambda task, prefix: ()
    """Returns the keys and names that a task adds to the template variable `pipes`.

    Each name starts with the parts of the prefix, such as the names of the plan and the step.
    """
    never_completes: Callable[[Task], bool] = lambda task: False
    """Returns whether a task can only fail or wait, so that its step serves to refuse a change."""
    deletes: bool = False
    """Whether the objects in its templates are always deleted, and never applied."""
    has_fixed_names: bool = False
    """Whether its objects' names cannot depend on `item`, which rules out `forEach`."""
    has_output_by_item: bool = False
    """Whether, in a step with `need`, the output that its field `output` names is a map by item."""
    installs_child: bool = False
    """Whether it installs its `package` as a child Instance.

    The parent owns the child without being its controller, no patch applies to the child, and the
    task's output is a map of the child's outputs that lasts only while the task is declared.
    """

    def reads(self, field: str) -> bool:
        return any(name.partition(".")[0] == field for name in self.fields)

    def has_field(self, field_type: FieldType) -> bool:
        return field_type in self.fields.values()

    def texts(self, task: Task, *field_types: FieldType) -> Iterator[tuple[Path, str]]:
        """Yield each text in a task's fields of these types, with its path from the `spec`."""
        for name, field_type in self.fields.items():
            if field_type in field_types:
                field, _, inner = name.partition(".")
                value = getattr(task.spec, _attribute(field))
                if inner:
                    value = [{inner: getattr(each, _attribute(inner))} for each in value or ()]
                yield from texts_in(value, (field,))

    def names(self, task: Task, *field_types: FieldType) -> list[str]:
        """Return the templates, parameters or chart parts that fields of these types name."""
        return [text for _, text in self.texts(task, *field_types)]

    def output_names(self, task: Task) -> list[str]:
        return list(filter(None, self.outputs(task)))


TaskDeclarations = Mapping[str, TaskDeclaration]
"""The declarations by name. Outside the engine, this is `tasks.registry.KINDS`."""

_UNKNOWN = TaskDeclaration(name="", fields={})


def declaration_of(task: Task, kinds: TaskDeclarations) -> TaskDeclaration:
    """Return the declaration of a task's kind. That of an unknown kind declares nothing."""
    return kinds.get(task.kind, _UNKNOWN)


def may_hold_jinja(value: Any) -> bool:
    """Return whether a value, however deep, may be known only once it is rendered."""
    return any("{" in text for _, text in texts_in(value))


def texts_in(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Yield each string in a value that is not empty, however deep, with its path."""
    if isinstance(value, Model):
        yield from texts_in(value.to_json(), path)
    elif isinstance(value, dict | list | tuple):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(each, (*path, key))
    elif isinstance(value, str) and value:
        yield path, value
