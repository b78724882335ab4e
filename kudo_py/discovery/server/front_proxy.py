"""The API server as a front proxy: how to recognise it, and which headers name the caller."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Self
from urllib.parse import unquote

from pydantic import TypeAdapter

from kudo_py.api.base import Json
from kudo_py.discovery.query import RouteError
from kudo_py.discovery.server.authorization import Caller

NAMESPACE, CONFIG_MAP_NAME = "kube-system", "extension-apiserver-authentication"
_NAMES: TypeAdapter[list[str] | None] = TypeAdapter(list[str] | None)


@dataclass(frozen=True)
class FrontProxy:
    authorities: str
    names: list[str]
    """The allowed common names. As in the API server, empty allows any that is validly signed."""
    user_headers: list[str]
    uid_headers: list[str]
    group_headers: list[str]
    extra_prefixes: list[str]

    @classmethod
    def read(cls, data: Json) -> Self:
        """Parse the ConfigMap's data, or raise ValueError."""

        def listed(key: str) -> list[str]:
            try:
                return _NAMES.validate_json(data.get(f"requestheader-{key}") or "null") or []
            except ValueError:
                raise ValueError(f"requestheader-{key} is not a list of names") from None

        if not (authorities := data.get("requestheader-client-ca-file")):
            raise ValueError("it has no requestheader-client-ca-file")
        return cls(
            authorities,
            listed("allowed-names"),
            listed("username-headers"),
            listed("uid-headers"),
            listed("group-headers"),
            listed("extra-headers-prefix"),
        )

    def caller(self, peer: Json | None, headers: Iterable[tuple[str, str]]) -> Caller:
        """Return the caller that the headers name, or reject a client that is not the proxy.

        `peer` is the client's certificate, which TLS has already verified against the authorities.
        """
        if not peer or (self.names and _common_name(peer) not in self.names):
            raise _unauthorized("Only the API server may call this server. Use kubectl get --raw.")
        given = [(name.lower(), value) for name, value in headers]

        def values(names: list[str]) -> list[str]:
            return [text for each in names for name, text in given if text and name == each.lower()]

        if not (users := values(self.user_headers)):
            raise _unauthorized(
                "The request names no user in any --requestheader-username-headers."
            )
        extra = defaultdict(list)
        for prefix in map(str.lower, self.extra_prefixes):
            for name, value in given:
                if name.startswith(prefix):
                    extra[unquote(name.removeprefix(prefix))].append(value)
        uid = next(iter(values(self.uid_headers)), "")
        return Caller(users[0], uid, values(self.group_headers), dict(extra))


def _common_name(peer: Json) -> str | None:
    """Return the last common name, which is the one that Kubernetes uses."""
    return {key: value for part in peer["subject"] for key, value in part}.get("commonName")


def _unauthorized(message: str) -> RouteError:
    return RouteError(HTTPStatus.UNAUTHORIZED, message)
