"""The errors of API requests."""

import json
from http import HTTPStatus

from kudo_py.api.base import Json
from kudo_py.errors import KudoError

# How server-side apply reports an unknown field or a wrong type, a value that does not parse, and
# an oversized object.
_INVALID_BUT_500 = (
    "failed to create typed patch object",
    "failed to convert new object",
    "request is too large",
    "larger than max",
)


class ApiError(KudoError):
    """The API server refused a request."""

    def __init__(self, code: int, message: str, *, retry_after: float = 0) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after = retry_after

    @classmethod
    def from_status(cls, status: Json) -> "ApiError":
        return cls(status.get("code", 500), status.get("message", ""))

    @classmethod
    def from_response(cls, code: int, body: bytes, retry_after: str) -> "ApiError":
        try:
            message = json.loads(body)["message"]
        except (ValueError, KeyError, TypeError):  # A proxy answered, or no route matched.
            message = f"HTTP {code}: {body[:200].decode(errors='replace').strip()}"
        if code == HTTPStatus.UNAUTHORIZED:
            message = "The cluster did not accept your credentials. Log in again."
        return cls(code, message, retry_after=int(retry_after) if retry_after.isdigit() else 0)

    @property
    def not_found(self) -> bool:
        return self.code == HTTPStatus.NOT_FOUND

    @property
    def conflict(self) -> bool:
        return self.code == HTTPStatus.CONFLICT

    @property
    def forbidden(self) -> bool:
        return self.code == HTTPStatus.FORBIDDEN

    @property
    def outage(self) -> bool:
        """Whether the server is unreachable, failing or overloaded, and so gave no decision."""
        failing = self.code >= HTTPStatus.INTERNAL_SERVER_ERROR
        return failing or self.code in (0, HTTPStatus.TOO_MANY_REQUESTS)

    @property
    def invalid(self) -> bool:
        """Whether the object itself is wrong, so that sending it again cannot help."""
        if self.code == HTTPStatus.INTERNAL_SERVER_ERROR:
            return any(text in str(self) for text in _INVALID_BUT_500)
        if "custom resource definition is terminating" in str(self):  # It may be made again.
            return False
        return self.code in (
            HTTPStatus.BAD_REQUEST,
            HTTPStatus.METHOD_NOT_ALLOWED,
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            HTTPStatus.UNPROCESSABLE_ENTITY,
        )


class UnreachableError(ApiError):
    """No answer came, so a write may or may not have happened."""

    def __init__(self, message: str) -> None:
        super().__init__(0, message)
