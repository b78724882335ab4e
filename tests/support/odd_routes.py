"""`kudo`, whose discovery server has routes that show what the real ones cannot."""

import asyncio

from kudo_py.cli import main
from kudo_py.discovery.routes import ROUTES
from kudo_py.kube import Client, Kind, follow
from kudo_py.kube.kinds import CONFIG_MAP, NAMESPACE
from kudo_py.kube.watch import Change

_create, _reviews = Client.create, []


async def _create_and_note(client, collection, body):
    created = await _create(client, collection, body)
    if created["kind"] == "SubjectAccessReview":
        _reviews.append(created["spec"])
    return created


async def reviews(reader, question):
    """As the API server understood them, for three reads of two objects."""
    _reviews.clear()
    role = Kind("rbac.authorization.k8s.io/v1", "Role", "roles")
    await asyncio.gather(*(reader.get(role, question.namespace, "a,b=c") for _ in range(2)))
    await reader.get(NAMESPACE, "", question.namespace)
    return _reviews


async def held(reader, question):
    async for event in follow(reader.unchecked, CONFIG_MAP, question.namespace, name="go"):
        if isinstance(event, Change):
            return "Finished."
    return None


if __name__ == "__main__":
    Client.create = _create_and_note
    ROUTES.update(reviews=reviews, held=held)
    main()
