"""The values that the controller would render with, read with the user's own rights."""

from kudo_py.controller import parameter_sources
from kudo_py.controller.own_secrets import data_of
from kudo_py.controller.vault import KEY, values_in
from kudo_py.engine import sealing, supply
from kudo_py.engine.target import Obstacle, Target, resolve
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import SECRET
from kudo_py.preview.notebook import Notebook


async def with_real_values(notebook: Notebook, target: Target) -> Target:
    """Stand-ins would show changes and restarts that will not happen."""
    try:
        return await _with_real_values(notebook, target)
    except ApiError as error:
        if not error.forbidden:
            raise
        raise KudoError(
            f'To preview Instance "{notebook.metadata.name}", you must be able to read the Secrets '
            f"that hold its parameters. They are never shown. {error}"
        ) from None


async def _with_real_values(notebook: Notebook, target: Target) -> Target:
    is_installed = target.revision == notebook.status.completed
    if sealing.secrets_in(notebook.status):
        name = supply.values_secret(notebook.metadata.name)
        data = data_of(await notebook.cluster.read(SECRET, name))
        notebook.key, values = data.get(KEY, b""), values_in(data)
        notebook.redactor.add(values.values())
        notebook.status = sealing.unsealed(notebook.status, values)
    instance, blueprint = notebook.instance, target.blueprint
    if is_installed and instance.status.completed:
        return Target(blueprint, instance.status.completed)
    if not (target.unread or target.revision.secret):
        return target
    values, obstacle = await parameter_sources.read(notebook.cluster, instance, blueprint)
    for name in supply.names_to_generate(instance, blueprint):
        if isinstance(in_use := supply.value_in_use(instance.status, name), str):
            values[name] = in_use
    key = notebook.key if target.revision.secret else b""
    real = resolve(instance, blueprint, obstacle or supply.Supply(values, key))
    if isinstance(real, Obstacle):
        raise KudoError(real.message)
    return real
