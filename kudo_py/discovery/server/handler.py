"""Handles a request: runs its route, and reports errors as a Status that kubectl can show."""

import asyncio
import json
import logging
from collections.abc import Callable, Mapping
from http import HTTPStatus

from aiohttp import web

from kudo_py.api.base import Json
from kudo_py.discovery.query import RouteError, RouteQuery
from kudo_py.discovery.reader import SERVER_NAMESPACE, Reader
from kudo_py.discovery.routes import Route
from kudo_py.discovery.server.api_documents import PREFIX, api_documents
from kudo_py.discovery.server.authorization import AccessReviews, Caller
from kudo_py.errors import KudoError, suggest
from kudo_py.kube import ApiError, Client

log = logging.getLogger(__name__)

DEADLINE_SECONDS = 30
"""The time limit of a request: half the API server's, so that the caller gets our error."""
_MAX_AT_ONCE = 8  # Each may hold the listings of a namespace in memory.
_PARAMETERS = (
    *("kind", "group", "namespace", "instance", "operatorVersion"),
    *("start", "end", "field", "value"),
)
_ADDED_BY_CLIENTS = ("timeout", "limit", "pretty")
_REASONS = {
    HTTPStatus.INTERNAL_SERVER_ERROR: "InternalError",
    HTTPStatus.GATEWAY_TIMEOUT: "Timeout",
}


class RequestHandler:
    """Authenticates each request and dispatches it to a route."""

    def __init__(
        self,
        client: Client,
        routes: Mapping[str, Route],
        authenticate: Callable[[web.Request], Caller | None],
        deadline: float = DEADLINE_SECONDS,
        server_namespace: str = SERVER_NAMESPACE,
    ) -> None:
        self._client = client
        self._server_namespace = server_namespace
        self._routes = routes
        self._authenticate = authenticate
        self._deadline = deadline
        self._documents = api_documents(routes)
        self._slots = asyncio.Semaphore(_MAX_AT_ONCE)

    async def handle(self, request: web.Request) -> web.Response:
        try:
            if caller := self._authenticate(request):
                log.debug("%s asks for %s", caller.user, request.path)
                return await self._reply(request, caller)
            # Left with no answer, the API server asks again on a new connection.
            request.protocol.force_close()
            return web.Response(status=HTTPStatus.UNAUTHORIZED)
        except KudoError as error:
            return _status(_code_of(error), str(error))
        except Exception:
            log.exception("Cannot answer %s", request.path)
            message = "The discovery server has a fault. Its log has the details; please report it."
            return _status(HTTPStatus.INTERNAL_SERVER_ERROR, message)

    async def _reply(self, request: web.Request, caller: Caller) -> web.Response:
        if request.method != "GET":
            raise RouteError(HTTPStatus.METHOD_NOT_ALLOWED, "Every route is read with GET.")
        path = request.path.rstrip("/")
        if document := self._documents.get(path):
            return _json(document)
        name = path.removeprefix(f"{PREFIX}/")
        if name not in self._routes:
            raise self._no_route(name)
        query = _parse_query(request.query)
        reader = Reader(
            self._client, AccessReviews(self._client, caller).allow, self._server_namespace
        )
        try:
            async with asyncio.timeout(self._deadline), self._slots:
                reply = await self._routes[name](reader, query)
        except TimeoutError:
            message = f"There was no answer in {self._deadline:g} seconds. Ask for less, or later."
            raise RouteError(HTTPStatus.GATEWAY_TIMEOUT, message) from None
        return web.Response(text=reply) if isinstance(reply, str) else _json(reply)

    def _no_route(self, name: str) -> RouteError:
        advice = suggest(name, self._routes)
        if (route := name.partition("/")[0]) in self._routes:  # As `kubectl get man Postgres` asks.
            advice = f'Use kubectl get --raw "{PREFIX}/{route}?kind=KIND".'
        return RouteError(HTTPStatus.NOT_FOUND, f'There is no route "{name[:100]}". {advice}')


def _parse_query(query: Mapping[str, str]) -> RouteQuery:
    """Parse the parameters.

    Unknown ones fail: a misspelt `namespace` would select another object.
    """
    for name in query:
        if name not in (*_PARAMETERS, *_ADDED_BY_CLIENTS):
            message = f'There is no parameter "{name[:100]}". {suggest(name, _PARAMETERS)}'
            raise RouteError(HTTPStatus.BAD_REQUEST, message)
    return RouteQuery(dict(query))


def _code_of(error: KudoError) -> HTTPStatus:
    """Return the status for an error.

    A denial of the server's own request is not the caller's 403.
    """
    if isinstance(error, RouteError):
        return error.code
    if isinstance(error, ApiError) and error.invalid:
        return HTTPStatus.BAD_REQUEST
    if isinstance(error, ApiError) and error.outage:
        return HTTPStatus.SERVICE_UNAVAILABLE
    return HTTPStatus.INTERNAL_SERVER_ERROR


def _status(code: HTTPStatus, message: str) -> web.Response:
    status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
    reason = _REASONS.get(code, code.name.title().replace("_", ""))
    return _json(status | {"message": message, "reason": reason, "code": code}, code)


def _json(body: Json | list[Json], code: HTTPStatus = HTTPStatus.OK) -> web.Response:
    """Return a JSON response, indented because kubectl prints it unchanged."""
    return web.json_response(text=json.dumps(body, indent=2) + "\n", status=code)
