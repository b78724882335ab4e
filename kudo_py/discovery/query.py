"""The query parameters of a route, and the error by which a route rejects them."""

from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus

from kudo_py.api.names import is_valid_namespace
from kudo_py.discovery.terminal import escape_controls
from kudo_py.errors import KudoError


class RouteError(KudoError):
    """A route's failure, with the HTTP status that the server responds with."""

    def __init__(self, code: HTTPStatus, message: str) -> None:
        super().__init__(escape_controls(message))
        self.code = code


@dataclass(frozen=True)
class RouteQuery:
    """The query parameters of a route."""

    parameters: Mapping[str, str]

    @property
    def namespace(self) -> str:
        if not is_valid_namespace(name := self.optional("namespace") or "default"):
            raise RouteError(
                HTTPStatus.BAD_REQUEST,
                f'"{name[:100]}" cannot name a namespace. Give one, as in namespace=default.',
            )
        return name

    def optional(self, name: str) -> str:
        return self.parameters.get(name, "")

    def required(self, name: str, example: str) -> str:
        if not (value := self.optional(name)):
            raise RouteError(
                HTTPStatus.BAD_REQUEST,
                f'The parameter "{name}" is missing. Add it, as in {name}={example}.',
            )
        return value
