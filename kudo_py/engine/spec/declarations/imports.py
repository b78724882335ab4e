"""Checks a package's `imports`, and finds the parts of them that a template reaches.

This reads the files as text, since only a render worker may parse a tenant's Jinja.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.engine.base.limits import MAX_IMPORTS
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec.task_declaration import Path
from kudo_py.errors import suggest

SNIPPET_LIBRARIES = ("kudo/v1", "kudo/v2")
CONTEXT_NAMES = frozenset(
    """name namespace params previous operator plan phase step run run_id inputs outputs pipes item
    first_install args result failure probes checks unhealthy older_than""".split()  # noqa: SIM905
)
JINJA_NAMES = frozenset(
    """range dict cycler joiner fail loop caller varargs kwargs self super true false none True
    False None and or not in is if else""".split()  # noqa: SIM905
)

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_TAG = re.compile(r"\{%[-+]?\s*+(#|\w*+)")
_REFERENCE = re.compile(r"(?<![\w.])(\w++)(?=(?:\.(\w+))?)")
# Any other bare name is a word of some text, as in "the cluster is down".
_AS_A_VALUE = re.compile(r"[=(,]\s*+(\w++)\s*+(?=[,)]|[-+]?%\})|(?<![\w.])(\w++)\s*+[\[|]")
_QUOTED = re.compile(r"""["']([-\w./]++)(?=["'])""")
_BLOCKS = ("macro", "for", "if", "filter", "call", "block", "with")
_SKIPPED_UNTIL = {"#": re.compile(r"#%\}"), "raw": re.compile(r"\{%[-+]?\s*+endraw")}


def problems(spec: OperatorVersionSpec, engine: str) -> Iterator[tuple[Path, str]]:
    """Yield the mistakes in `imports`. `engine` is that of the package."""
    if len(spec.imports) > MAX_IMPORTS:
        yield ("imports",), f"There are over {MAX_IMPORTS} imports. Join some of their files."
        return
    for name, file in spec.imports.items():
        if problem := _name_problem(name) or _file_problem(file, spec, engine):
            yield ("imports", name), f"The import {shown(name)} {problem}"


def _name_problem(name: str) -> str:
    if not _NAME.fullmatch(name):
        return 'needs another name. Use letters, digits and "_", and start with a letter.'
    if name in CONTEXT_NAMES | JINJA_NAMES:
        owner = "the variable" if name in CONTEXT_NAMES else "Jinja's own"
        return f"would hide {owner} `{name}`. Give it another name."
    return ""


def _file_problem(file: str, spec: OperatorVersionSpec, engine: str) -> str:
    if file in SNIPPET_LIBRARIES:
        return ""
    if file not in spec.templates:
        hint = suggest(file, [*spec.templates, *SNIPPET_LIBRARIES])
        return f"names the unknown template {shown(file)}. {hint}"
    is_jinja = engine == "jinja" or file.endswith(".j2") or file in spec.jinja_templates
    if file.endswith(".star") or not is_jinja:
        return f'names {shown(file)}, which is not Jinja. Put the macros in a ".j2" file.'
    return ""


class Definition(NamedTuple):
    """One statement at the top of an imported file, such as a macro."""

    file: str
    line: int
    text: str
    names: frozenset[str]
    """The macros and variables that it may define or change."""

    @property
    def lines(self) -> range:
        return range(self.line, self.line + self.text.count("\n") + 1)


class Imports:
    """The imported files of one package, each split into its definitions when first needed."""

    def __init__(self, imports: Mapping[str, str], files: Mapping[str, str]) -> None:
        self._imports = imports
        self._files = files
        self._definitions: dict[str, dict[str, list[Definition]]] = {}

    def expanded(self, text: str) -> str:
        """Return Jinja together with all the imported code that it may run."""
        return "\n".join([text, *(each.text for each in self.reached_from(text))])

    def reached_from(self, text: str, file: str = "") -> list[Definition]:
        """Return the definitions that Jinja uses, directly or not. `file` is where it stands."""
        reached: dict[Definition, None] = {}
        asked: set[tuple[str, str]] = set()
        pending = [(text, file if file in self._imports.values() else "")] if self._imports else []
        while pending:
            for wanted in sorted({*self._references(*pending.pop())} - asked):
                asked.add(wanted)
                found = [each for each in self._named(*wanted) if each not in reached]
                reached |= dict.fromkeys(found)
                pending += ((each.text, each.file) for each in found)
        return list(reached)

    def _references(self, text: str, file: str) -> Iterator[tuple[str, str]]:
        """Yield the file and the name of each definition in use. No name stands for all."""
        whole = {name for found in _AS_A_VALUE.findall(text) for name in found}
        for name, member in _REFERENCE.findall(text):
            if name in self._imports and (member or name in whole):
                yield self._imports[name], member
            if file:
                yield file, name
        for name in _QUOTED.findall(text) if file else ():
            yield name, ""

    def _named(self, file: str, name: str) -> list[Definition]:
        if file not in self._files:
            return []
        if file not in self._definitions:
            by_name = self._definitions[file] = {
                "": [Definition(file, 1, self._files[file], frozenset())]
            }
            for definition in _definitions(file, self._files[file]):
                for each in definition.names:
                    by_name.setdefault(each, []).append(definition)
        return self._definitions[file].get(name, [])


def _definitions(file: str, source: str) -> Iterator[Definition]:
    depth, start, line, names, is_macro = 0, 0, 1, set[str](), False
    for begin, end, keyword, rest in _tags(source):
        if depth == 0:
            line += source.count("\n", start, begin)
            start, names, is_macro = begin, set(), keyword == "macro"
        if depth == 0 or not is_macro:
            names.update(_defined_by(keyword, rest))
        if keyword in _BLOCKS or (keyword == "set" and "=" not in rest.partition("|")[0]):
            depth += 1
        elif keyword.startswith("end"):
            depth = max(depth - 1, 0)
        if depth == 0:
            yield Definition(file, line, source[start:end], frozenset(names))
    if depth:
        yield Definition(file, line, source[start:], frozenset(names))


def _defined_by(keyword: str, rest: str) -> list[str]:
    if keyword not in ("macro", "set", "import", "from"):
        return []
    return [name for name, _ in _REFERENCE.findall(re.split(r"[=(|]", rest, maxsplit=1)[0])]


def _tags(source: str) -> Iterator[tuple[int, int, str, str]]:
    """Yield each tag's start, end, keyword and remaining text, outside comments and raw blocks."""
    at = 0
    while (tag := _TAG.search(source, at)) and (end := source.find("%}", tag.end())) >= 0:
        if closing := _SKIPPED_UNTIL.get(tag[1]):
            at = found.end() if (found := closing.search(source, tag.end())) else len(source)
        else:
            at = end + 2
            yield tag.start(), at, tag[1], source[tag.end() : end]
