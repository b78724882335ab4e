"""The route `composition`."""

from http import HTTPStatus

from kudo_py.api.base import Json
from kudo_py.discovery.composition import tree
from kudo_py.discovery.composition.nodes import ANY_NAME
from kudo_py.discovery.composition.query_cache import QueryCache
from kudo_py.discovery.composition.search import TreeSearch
from kudo_py.discovery.query import RouteError, RouteQuery
from kudo_py.discovery.reader import Reader
from kudo_py.kube.kinds import is_name


async def composition(reader: Reader, query: RouteQuery) -> list[Json]:
    """Return the tree of objects below the named object, or below each object of the kind."""
    name, namespace = query.required("instance", "db, or * for all"), query.namespace
    if not is_name(name):
        message = f'The instance "{name[:100]}" cannot be a name. Give the name alone.'
        raise RouteError(HTTPStatus.BAD_REQUEST, message)
    kind = await reader.requested_kind(query)
    search = TreeSearch(QueryCache(reader, namespace), await reader.kinds())
    roots = await search.run(kind, "" if name == ANY_NAME else name)
    return tree.build_response(roots, search.below, namespace)
