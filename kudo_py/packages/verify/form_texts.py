"""Checks the texts that a form shows beside each parameter, for --param-checks."""

from collections.abc import Collection, Iterator

from kudo_py.packages.files.document import ParsedFile
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.loading.schema import Group, ParameterEntry, ParamsFile

PARAM_CHECKS = ("display", "desc", "hint", "type", "hasgroup", "groups", "all")
_SENTENCE_ENDS = (".", "!", "?", ")")

_Problems = Iterator[tuple[str, str]]


def warnings(params: ParsedFile[ParamsFile], asked: Collection[str]) -> Iterator[Finding]:
    checks = PARAM_CHECKS if "all" in asked else asked
    for index, entry in enumerate(params.content.parameters):
        for key, problem in _parameter_problems(entry, checks):
            message = f'Parameter "{entry.name}" {problem}'
            yield params.source.finding(("parameters", index, key), message)
    for index, group in enumerate(params.content.groups if "groups" in checks else ()):
        for key, problem in _group_problems(group):
            yield params.source.finding(("groups", index, key), f'Group "{group.name}" {problem}')


def _parameter_problems(entry: ParameterEntry, checks: Collection[str]) -> _Problems:
    if "display" in checks:
        yield from _label("displayName", entry.display_name)
    if "desc" in checks:
        yield from _sentence("description", entry.description)
    if "hint" in checks:
        yield from _sentence("hint", entry.hint)
    if "type" in checks and not entry.type:
        yield "type", "has no `type`. Add one."
    if "hasgroup" in checks and not entry.group:
        yield "group", "has no `group`. Add one."


def _group_problems(group: Group) -> _Problems:
    yield from _label("displayName", group.display_name)
    yield from _sentence("description", group.description)


def _label(key: str, text: str) -> _Problems:
    yield from _start(key, text.strip())
    if text.strip().endswith((":", ".")):
        yield key, f'has a `{key}` that ends in "{text.strip()[-1]}". Remove that.'


def _sentence(key: str, text: str) -> _Problems:
    yield from _start(key, text.strip())
    if text.strip() and not text.strip().endswith(_SENTENCE_ENDS):
        yield key, f'has a `{key}` that does not end as a sentence. Add a ".".'


def _start(key: str, text: str) -> _Problems:
    if not text:
        yield key, f"has no `{key}`. Add one."
    elif text[0].islower():
        yield key, f"has a `{key}` that starts in lower case. Capitalise it."
