"""The routes, by name. A string result is sent as text, and any other as JSON."""

from collections.abc import Awaitable, Callable

from kudo_py.api.base import Json
from kudo_py.discovery import manuals
from kudo_py.discovery.composition.route import composition
from kudo_py.discovery.provenance.route import provenance
from kudo_py.discovery.query import RouteQuery
from kudo_py.discovery.reader import Reader

Route = Callable[[Reader, RouteQuery], Awaitable[str | Json | list[Json]]]

ROUTES: dict[str, Route] = {
    "man": manuals.man,
    "explain": manuals.explain,
    "functions": manuals.functions,
    "configurables": manuals.configurables,
    "composition": composition,
    "provenance": provenance,
}
