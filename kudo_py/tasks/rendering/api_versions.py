"""Fitting a rendered object to the API versions that the cluster serves."""

from collections.abc import Awaitable, Callable

from kudo_py.api.progress import ObjectRef
from kudo_py.engine.objects.conversion import converted
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.kube import Kind
from kudo_py.render import Manifest


async def in_served_version(
    manifest: Manifest, kind_of: Callable[[ObjectRef], Awaitable[Kind | None]]
) -> tuple[Manifest, str]:
    """With a remark, if it had to be converted."""
    body, ref = converted(manifest.body), ref_of(manifest.body)
    if body is None or await kind_of(ref):
        return manifest, ""
    return Manifest(manifest.template, body), (
        f'{ref} (template "{manifest.template}"): the cluster no longer serves '
        f"{ref.api_version}, so it is converted to {body['apiVersion']}."
    )
