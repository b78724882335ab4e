"""Finds the expressions that are valid Jinja, but cannot mean what their author intends."""

from collections.abc import Callable, Container, Iterator

from jinja2 import nodes

from kudo_py.render.jinja.patterns import why_not_replacement
from kudo_py.render.observed import NOT_A_POD, is_pod_key
from kudo_py.render.uses import Use

_ADVICE = {
    "checks": "a check is true or false, and nothing more. Write checks.NAME or not checks.NAME.",
    "probes": "a probe is a map from the name of each pod to its result. "
    "Choose a pod, as in probes.NAME[pod].",
    "result": "`result` is the text that the command has printed, and a command that fails is "
    "tried again. Compare it with text, convert it as in `result | int`, "
    "or give the task a `type`.",
}
_TAKE_VALUES = (
    *(nodes.Output, nodes.If, nodes.For, nodes.Concat, nodes.Compare, nodes.Operand),
    *(nodes.BinExpr, nodes.UnaryExpr, nodes.Getitem, nodes.Filter),
)


def misreadings(tree: nodes.Template, variables: Container[str]) -> Iterator[Use]:
    """Yield each place that takes a probe, a check or `result` for a value of another type."""
    methods = {id(each.node) for each in tree.find_all(nodes.Call)}
    for node in tree.find_all(nodes.Expr):
        owner, problem = ("", "") if id(node) in methods else _misreading(node)
        if problem and owner in variables:
            yield Use("misread", problem, node.lineno)


def _misreading(node: nodes.Expr) -> tuple[str, str]:
    """Return the variable that the node misreads and the problem, or else no problem."""
    match node:
        case (
            nodes.Getitem(node=inner, arg=nodes.Const(value=key))
            | nodes.Getattr(node=inner, attr=key)
        ):
            if (owner := _owner(inner)) == "probes":
                return owner, "" if is_pod_key(key) else NOT_A_POD
            if owner == "checks" or (owner and isinstance(key, str)):
                return owner, _ADVICE[owner]
        case nodes.Test(node=inner, name="none") if _owner(inner) == "probes":
            return "probes", _ADVICE["probes"]
        case nodes.Compare(expr=left, ops=[nodes.Operand(op=op, expr=right), *_]):
            for one, other in () if op in ("in", "notin") else ((left, right), (right, left)):
                if isinstance(other, nodes.Const) and _never_is(owner := _owner(one), other.value):
                    return owner, _ADVICE[owner]
    return "", ""


def _owner(node: nodes.Node) -> str:
    """Return the variable's name if the node is `result`, one whole probe or one check."""
    match node:
        case nodes.Name(name="result"):
            return "result"
        case nodes.Getattr(node=nodes.Name(name=name)) | nodes.Getitem(node=nodes.Name(name=name)):
            return name if name in ("probes", "checks") else ""
    return ""


def _never_is(owner: str, constant: object) -> bool:
    is_text = isinstance(constant, str)
    return {"probes": True, "checks": is_text, "result": not is_text}.get(owner, False)


def uncalled_macros(
    node: nodes.Node, macro_name: Callable[[nodes.Node], str], *, is_value: bool = False
) -> Iterator[Use]:
    """Yield each macro that is written, tested or computed with. To pass one on is no mistake."""
    if is_value and (name := macro_name(node)):
        yield Use("fault", f"{name} is a macro, not a value. Call it: {name}().", node.lineno)
    passes_on = isinstance(node, nodes.Or | nodes.CondExpr) or (
        isinstance(node, nodes.Filter) and node.name in ("default", "d")
    )
    for child in node.iter_child_nodes():
        takes_value = is_value if passes_on else isinstance(node, _TAKE_VALUES)
        is_condition = isinstance(node, nodes.CondExpr) and child is node.test
        yield from uncalled_macros(child, macro_name, is_value=takes_value or is_condition)


def wrong_replacements(tree: nodes.Template) -> Iterator[Use]:
    for each in tree.find_all(nodes.Filter):
        match each.name, each.args:
            case "regex_replace", [nodes.Const(value=str(pattern)), nodes.Const(value=str(new))]:
                if problem := why_not_replacement(pattern, new):
                    yield Use("fault", problem, each.lineno)
