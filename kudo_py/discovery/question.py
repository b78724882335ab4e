"""What a caller asks, and the refusals that it may get."""

from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus

from kudo_py.discovery.terminal import harmless
from kudo_py.errors import KudoError


class RefusalError(KudoError):
    def __init__(self, code: HTTPStatus, message: str) -> None:
        super().__init__(harmless(message))
        self.code = code


@dataclass(frozen=True)
class Question:
    """The query parameters of a route."""

    parameters: Mapping[str, str]

    @property
    def namespace(self) -> str:
        return self.optional("namespace") or "default"

    def optional(self, name: str) -> str:
        return self.parameters.get(name, "")

    def required(self, name: str, example: str) -> str:
        if not (value := self.optional(name)):
            raise RefusalError(
                HTTPStatus.BAD_REQUEST,
                f'The parameter "{name}" is missing. Add it, as in {name}={example}.',
            )
        return value
