"""The error messages for mistakes in a Go template."""

from collections.abc import Iterable

from kudo_py.errors import suggest
from kudo_py.render.go.functions import SPRIG_3

UNCLOSED_BLOCK = "this block is never closed. Add an {{ end }}."

_WITHHELD = ("env", "expandenv", "getHostByName")
_FOR_PATHS = ("base", "dir", "clean", "ext", "isAbs")
_HELM_ONLY = ("include", "tpl", "required", "lookup", "fromYaml", "toToml")
_HELM_FIELDS = {
    "Values": ".Params",
    "Release": ".Name or .Namespace",
    "Chart": ".OperatorName, .OperatorVersion or .AppVersion",
}


def unknown_function(name: str, known: Iterable[str]) -> str:
    if name in ("break", "continue"):
        advice = 'KUDO\'s templates are those of Go 1.15. Put the rest of the loop in an "if".'
    elif name in _WITHHELD:
        advice = "Templates may not look at the machine or the network. Pass a parameter."
    elif name in _FOR_PATHS:
        advice = 'KUDO leaves out the functions for paths. Use "splitList" or "regexFind".'
    elif name in _HELM_ONLY:
        advice = "It is Helm's, and KUDO packages do not have it."
    elif name in SPRIG_3:
        advice = "It came with Sprig 3, and KUDO packages have Sprig 2.22."
    elif name in ("name", "namespace", "params"):
        advice = f'Write ".{name.title()}", or set "templateEngine: jinja" in operator.yaml.'
    else:
        advice = suggest(name, known)
    return f'there is no function "{name}". {advice}'


def unknown_variable(name: str, known: Iterable[str]) -> str:
    declared = set(known) - {"$"}
    advice = f" {suggest(name, declared)}" if declared else ""
    return f'{name} is not declared here. A variable lasts from ":=" to its block\'s end.{advice}'


def unknown_key(path: str, key: str, known: Iterable[str]) -> str:
    if path.endswith(".Params"):
        return f'there is no parameter "{key}". {suggest(key, known)}'
    if path.endswith(".Pipes"):
        return f'no Pipe task of this plan has the key "{key}". {suggest(key, known)}'
    hint = ("" if ".Params" in path else for_helm_field(key)) or suggest(key, known)
    return f'{path or "the dot"} has no key "{key}". {hint}'


def for_helm_field(name: str) -> str:
    """Return what to write in place of a field of Helm's, or "" if it is none."""
    ours = _HELM_FIELDS.get(name)
    return f"It is Helm's. In a KUDO package, write {ours}." if ours else ""
