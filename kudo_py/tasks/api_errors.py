"""Turns the API server's errors into outcomes, with advice on how to fix them."""

import re
from dataclasses import replace

from kudo_py.engine.base.outcome import Failed, Retry
from kudo_py.kube import ApiError

INVALID = "ResourceValidationError"

_FORBIDDEN_PAUSE_SECONDS = 2
_GRANT = (
    ". Grant that to the account in spec.serviceAccountName. If there is none, make one in the "
    "Instance's namespace: never grant it to the default identity, which all tenants share."
)
_AS_TEXT = "To make text of it, use the to_yaml or to_json filter (in Go, toJson and quote)."
_HINTS = {
    "expected string, got a list": _AS_TEXT,
    "expected string, got a map": _AS_TEXT,
    "expected string, got": "Where Kubernetes wants a string, quote the value in the template.",
    ": expected ": "Check the parameter's type, and the template's quotes and indentation.",
    "field not declared in schema": "Check the field's spelling and indentation.",
    "quantities must match": "Write a quantity such as 500m, 1G or 1Gi.",
    "illegal base64": "Use `stringData`, or the b64encode filter (in Go, b64enc).",
    "is immutable": "Undo the change, or delete the object so that it can be created again.",
    "is already allocated": "Another Service has it. Choose another, or leave it out.",
    "must be no more than": "Shorten it.",
}
# The server sees only the finished object, so nothing says which of the two is at fault.
_GENERAL_HINT = "If the value comes from a parameter, correct that. Otherwise fix the template."

_PREAMBLE = re.compile(
    r"failed to create typed patch object \(.*?\): (errors:\s*)?"
    r"|failed to convert new object \(.*?\) to proper version: (unable to convert .*?: )?"
)
_GO_VALUE = re.compile(r", got &(value\.\w+)?\{(?:Value:)?(.*?)\}(?=\n  \.|\Z)", re.DOTALL)
_GO_TERMS = {
    "expected numeric (int or float)": "expected a number",
    "cannot convert float64 to int32": "a field that takes a whole number has a fraction",
    "cannot convert float64 to int64": "a field that takes a whole number has a fraction",
    "\n  .": "; .",
}


def retry_for(error: ApiError, subject: str = "") -> Retry:
    """Return a `Retry` for the error, however permanent it may be."""
    message = f"{subject}: {error}" if subject else str(error)
    if not error.forbidden:
        return Retry(message, error.retry_after)
    if " cannot " in message:  # The server has named the user, the verb and the resource.
        message += _GRANT
    return Retry(message, _FORBIDDEN_PAUSE_SECONDS, forbidden=True)


def outcome_for(error: ApiError, subject: str, advice: str = "") -> Failed | Retry:
    """Return `Failed` if the server rejected the object as invalid, and otherwise `Retry`.

    `advice` replaces the hint that the error itself suggests.
    """
    # The uid is ours, and is wrong only if the object was replaced a moment ago.
    if not error.invalid or "metadata.uid" in str(error):
        retry = retry_for(error, subject)
        return replace(retry, message=f"{retry.message}. {advice}") if advice else retry
    cause = in_plain_words(str(error)).rstrip(".")
    hint = next((hint for sign, hint in _HINTS.items() if sign in cause), _GENERAL_HINT)
    return Failed(INVALID, f"{subject} was rejected: {cause}. {advice or hint}")


def in_plain_words(message: str) -> str:
    """Reword a type error, which server-side apply reports in terms of its own Go code."""
    message = _GO_VALUE.sub(_type_found, _PREAMBLE.sub("", message))
    for term, words in _GO_TERMS.items():
        message = message.replace(term, words)
    return message


def _type_found(found: re.Match[str]) -> str:
    """Describe the type that was found. Never show the value, which may be a Secret's."""
    has_go_type, value = found.groups()
    if not has_go_type:  # Text is printed bare, so it looks like any other type.
        return ""
    if value.startswith(("map[", "[]")):
        return ", got a map" if value.startswith("map[") else ", got a list"
    return ", got a boolean" if value in ("true", "false") else ", got a number"
