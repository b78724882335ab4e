"""Reads the secret values that the controller would render with, using the user's own rights."""

from kudo_py.controller.values import parameter_sources
from kudo_py.controller.values.value_store import KEY, values_in
from kudo_py.engine.secrets import sealing
from kudo_py.engine.secrets.contents import decoded_data
from kudo_py.engine.spec import external_values
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import SECRET
from kudo_py.preview.dry_run_context import DryRunContext


async def with_real_values(dry_run: DryRunContext, target: DesiredState) -> DesiredState:
    """Return the desired state with its real values. Placeholders would show false changes."""
    try:
        return await _with_real_values(dry_run, target)
    except ApiError as error:
        if not error.forbidden:
            raise
        raise KudoError(
            f'To preview Instance "{dry_run.state.metadata.name}", you must be able to '
            f"read the Secrets that hold its parameters. They are never shown. {error}"
        ) from None


async def _with_real_values(dry_run: DryRunContext, target: DesiredState) -> DesiredState:
    is_installed = target.revision == dry_run.state.status.completed
    if sealing.secrets_in(dry_run.state.status):
        name = external_values.values_secret_name(dry_run.state.metadata.name)
        data = decoded_data(await dry_run.cluster.read(SECRET, name))
        dry_run.store.key, values = data.get(KEY, b""), values_in(data)
        dry_run.redactor.add(values.values())
        dry_run.state.update(sealing.unsealed, values)
    instance, parsed_version = dry_run.state.instance, target.parsed_version
    if is_installed and instance.status.completed:
        return DesiredState(parsed_version, instance.status.completed)
    if not (target.unread or target.revision.secret):
        return target
    values, blocker = await parameter_sources.read(dry_run.cluster, instance, parsed_version)
    for name in external_values.names_to_generate(instance, parsed_version):
        if isinstance(in_use := external_values.value_in_use(instance.status, name), str):
            values[name] = in_use
    key = dry_run.store.key if target.revision.secret else b""
    real = resolve(instance, parsed_version, blocker or external_values.ExternalValues(values, key))
    if isinstance(real, Blocker):
        raise KudoError(real.message)
    return real
