"""What a Jinja template refers to."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from jinja2 import TemplateSyntaxError, nodes

from kudo_py.errors import suggest
from kudo_py.render.jinja import mistakes
from kudo_py.render.jinja.advice import JINJA_VARIABLES, missing_member, undefined_name
from kudo_py.render.jinja.compiler import spelling
from kudo_py.render.jinja.environment import Environment
from kudo_py.render.jinja.snippets import VERSIONS, no_such_template, source_of
from kudo_py.render.observed import OBSERVED
from kudo_py.render.uses import ANY, MAPS, Use, UseKind

_FAILURE = dict.fromkeys(("step", "reason", "message"))
_OBSERVED_MAPS: dict[str, UseKind] = {"probes": "probe", "checks": "check"}
_EXPRESSION_FIELD = re.compile(r"\(.*\](\.(when|forEach|need|ok)|\.spec\.until)\)")


def uses_in(name: str, environment: Environment, variables: Mapping[str, Any]) -> list[Use]:
    """Return what a syntactically valid template refers to. Only the keys of `variables` matter."""
    tree = environment.parse(environment.files[name])
    own = _defined_in(tree)
    known = {*own, *variables, *environment.imports}
    # Any file may be one that a check imports or includes.
    maps = dict.fromkeys(_OBSERVED_MAPS.keys() - environment.imports.keys()) | dict(variables)
    maps = {key: value for key, value in maps.items() if key not in own}
    imports = environment.imports.keys() - {*own, *variables}
    return [
        *_members(tree, maps),
        *mistakes.misreadings(tree, maps),
        *mistakes.wrong_replacements(tree),
        *mistakes.uncalled_macros(tree, _macro_namer(tree, environment, imports, variables)),
        *([Use("parameter", ANY, 1)] if "params" in own else ()),
        *_templates(tree, environment),
        *_imports(tree, environment, imports),
        *_undefined(tree, environment, variables, {*known, *environment.globals, *JINJA_VARIABLES}),
        *(_text_beside_braces(tree) if _EXPRESSION_FIELD.fullmatch(name) else ()),
    ]


def _members(node: nodes.Node, variables: Mapping[str, Any]) -> Iterator[Use]:
    rest = list(node.iter_child_nodes())
    match node:
        case nodes.Call(node=nodes.Name(name="fail")):
            yield Use("fail", ANY, node.lineno)
        case nodes.Call(
            node=nodes.Getattr(node=nodes.Name(name=owner), attr="get"),
            args=[nodes.Const(value=str(key)), *_],
        ) if owner in variables:
            yield from _member(owner, key, node.lineno, variables)
            rest = rest[1:]
        case nodes.Call(node=nodes.Getattr(node=owner_node)):  # A method is no member.
            rest[0] = owner_node
        case (
            nodes.Getattr(node=nodes.Name(name=owner), attr=key)
            | nodes.Getitem(node=nodes.Name(name=owner), arg=nodes.Const(value=str(key)))
        ) if owner in variables:
            yield from _member(owner, key, node.lineno, variables)
            return
        case nodes.Name(name="params"):
            yield Use("parameter", ANY, node.lineno)
        case nodes.Name(name="inputs" | "outputs" | "item" | "args" as owner) if owner in variables:
            yield Use(MAPS[owner], ANY, node.lineno)
        case nodes.Name(name="probes" | "checks" as owner) if owner in variables:
            yield Use(_OBSERVED_MAPS[owner], ANY, node.lineno)
    for child in rest:
        yield from _members(child, variables)


def _member(owner: str, key: str, line: int, variables: Mapping[str, Any]) -> Iterator[Use]:
    if owner in MAPS:
        yield Use(MAPS[owner], key, line)
    elif owner in _OBSERVED_MAPS:
        yield Use(_OBSERVED_MAPS[owner], key, line)
    elif owner == "operator" and key not in variables[owner]:
        yield Use("fault", missing_member(variables[owner], key, owner), line)
    elif owner == "failure" and key not in _FAILURE:
        yield Use("fault", missing_member(_FAILURE, key, owner), line)


def _templates(tree: nodes.Template, environment: Environment) -> Iterator[Use]:
    loadings: Iterator[Any]
    loadings = tree.find_all((nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends))
    for loading in loadings:
        match loading.template:
            case nodes.Const(value=str(name)) if name in environment.files:
                yield Use("template", name, loading.lineno)
            case nodes.Const(value=str(name)):
                if name not in VERSIONS and not getattr(loading, "ignore_missing", False):
                    yield Use("fault", no_such_template(name, environment.files), loading.lineno)
            case _:
                yield Use("template", ANY, loading.lineno)


def _imports(tree: nodes.Template, environment: Environment, names: set[str]) -> Iterator[Use]:
    for each in tree.find_all(nodes.Name):
        if each.name in names:
            yield Use("import", each.name, each.lineno)
            yield Use("template", environment.imports[each.name], each.lineno)
    members = [
        (each.node.name, each)
        for each in tree.find_all(nodes.Getattr)
        if isinstance(each.node, nodes.Name) and each.node.name in names
    ]
    for name in sorted({name for name, _ in members}):
        if (exported := _exported_by(environment.imports[name], environment)) is None:
            continue
        for member in (each for owner, each in members if owner == name):
            if member.attr not in exported:
                hint = suggest(member.attr, exported)
                yield Use("fault", f'there is no "{member.attr}" in {name}. {hint}', member.lineno)


def _macro_namer(
    tree: nodes.Template, environment: Environment, imports: set[str], variables: Iterable[str]
) -> Callable[[nodes.Node], str]:
    """Return a function that spells a node if it is one of the file's or its imports' macros."""
    macros = _macros_in(tree) - {*variables}  # Until a macro is defined, its name is theirs.
    for name in imports & {each.name for each in tree.find_all(nodes.Name)}:
        if imported := _parsed(environment.imports[name], environment):
            macros |= {f"{name}.{each}" for each in _macros_in(imported)}
    return lambda node: spelt if (spelt := spelling(node)) in macros else ""


def _macros_in(tree: nodes.Template) -> set[str]:
    """Return the names of the file's macros, except those that it also gives to variables."""
    variables = {each.name for each in tree.find_all(nodes.Name) if each.ctx != "load"}
    return {each.name for each in tree.body if isinstance(each, nodes.Macro)} - variables


def _parsed(file: str, environment: Environment) -> nodes.Template | None:
    source = source_of(file) if file in VERSIONS else environment.files.get(file)
    try:
        return None if source is None else environment.parse(source)
    except TemplateSyntaxError:
        return None


def _exported_by(file: str, environment: Environment) -> set[str] | None:
    """Return the names that a file may give to its importers, or None if it cannot be read."""
    tree = _parsed(file, environment)
    if tree is None or tree.find(nodes.Extends):
        return None
    for macro in list(tree.find_all(nodes.Macro)):  # What a macro defines stays inside it.
        macro.args, macro.body = [], []
    return {name for name in _defined_in(tree) if not name.startswith("_")}


def _text_beside_braces(tree: nodes.Template) -> Iterator[Use]:
    """Find an expression such as `{{ size }} > 1`, which gives text, and so is always true."""
    match tree.body:
        case [nodes.Output(nodes=[_, _, *_] as parts)] if any(
            isinstance(each, nodes.TemplateData) and each.data.strip() for each in parts
        ):
            problem = "what is outside the braces is only text. This is an expression already"
            yield Use("fault", f"{problem}, so drop the {{{{ }}}}.", 1)


def _undefined(
    tree: nodes.Template, environment: Environment, variables: Mapping[str, Any], known: set[str]
) -> Iterator[Use]:
    unknown = [each for each in tree.find_all(nodes.Name) if each.name not in known]
    # A file also sees the variables of one that includes or extends it.
    elsewhere: set[str] = set()
    for text in environment.files.values() if unknown else ():
        with suppress(TemplateSyntaxError):
            elsewhere |= _defined_in(environment.parse(text))
    for each in (each for each in unknown if each.name not in elsewhere):
        if each.name in OBSERVED:
            yield Use("observed", each.name, each.lineno)
        else:
            problem = undefined_name(each.name, variables, sorted(known))
            yield Use("fault", problem, each.lineno)


def _defined_in(tree: nodes.Template) -> set[str]:
    return {
        *(each.name for each in tree.find_all(nodes.Name) if each.ctx != "load"),
        *(each.name for each in tree.find_all(nodes.Macro)),
        *(each.target for each in tree.find_all(nodes.Import)),
        *(
            name if isinstance(name, str) else name[1]
            for each in tree.find_all(nodes.FromImport)
            for name in each.names
        ),
    }
