"""The route `composition`."""

from http import HTTPStatus

from kudo_py.api.base import Json
from kudo_py.discovery.composition import tree
from kudo_py.discovery.composition.holdings import Holdings
from kudo_py.discovery.composition.parts import ANY_NAME
from kudo_py.discovery.composition.search import Search
from kudo_py.discovery.question import Question, RefusalError
from kudo_py.discovery.reader import Reader
from kudo_py.kube.kinds import is_name


async def composition(reader: Reader, question: Question) -> list[Json]:
    """Return the tree of objects below the named object, or below each object of the kind."""
    name, namespace = question.required("instance", "db, or * for all"), question.namespace
    if not is_name(name):
        message = f'The instance "{name[:100]}" cannot be a name. Give the name alone.'
        raise RefusalError(HTTPStatus.BAD_REQUEST, message)
    kind = await reader.kind_in(question)
    search = Search(Holdings(reader, namespace), await reader.kinds())
    roots = await search.run(kind, "" if name == ANY_NAME else name)
    return tree.reply(roots, search.below, namespace)
