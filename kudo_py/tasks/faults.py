"""What the API server's refusals mean for a run."""

from kudo_py.engine.outcome import Failed, Retry
from kudo_py.kube import ApiError

_FORBIDDEN_PAUSE_SECONDS = 2
_HINTS = {
    "expected string, got": "Where Kubernetes wants a string, quote the value in the template.",
    "field not declared in schema": "Check the field's spelling and indentation.",
    "quantities must match": "Write a quantity such as 500m, 1G or 1Gi.",
    "illegal base64": "Use `stringData`, or the b64encode filter.",
    "immutable": "Undo the change, or delete the object so that it can be created again.",
    "updates to statefulset spec": "Undo the change, or delete it with --cascade=orphan first.",
    "must be no more than": "Shorten it.",
}


def setback(error: ApiError, subject: str = "") -> Retry:
    message = f"{subject}: {error}" if subject else str(error)
    if not error.forbidden:
        return Retry(message, error.retry_after)
    if " cannot " in message:  # The server has named the user, the verb and the resource.
        message += ". Set spec.serviceAccountName to an account that may, or grant it."
    return Retry(message, _FORBIDDEN_PAUSE_SECONDS, forbidden=True)


def refusal(error: ApiError, subject: str) -> Failed | Retry:
    # The uid is ours, and is wrong only if the object was replaced a moment ago.
    if not error.invalid or "metadata.uid" in str(error):
        return setback(error, subject)
    hint = next((hint for sign, hint in _HINTS.items() if sign in str(error)), "Fix the template.")
    cause = str(error).rstrip(".")
    return Failed("ResourceValidationError", f"{subject} was rejected: {cause}. {hint}")
