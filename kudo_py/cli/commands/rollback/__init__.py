"""`kudo rollback`, which writes an earlier revision back to an Instance's spec."""

import click

from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.revisions import Revision
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster import previewing, typed
from kudo_py.cli.cluster.desired_states import resolve_desired_state
from kudo_py.cli.cluster.preflight import run_stored_preflight
from kudo_py.cli.cluster.resources import ClusterClient, ClusterOptions
from kudo_py.cli.cluster.waiting import until_ready
from kudo_py.cli.commands.rollback import revisions
from kudo_py.cli.output.text import say, show_table, warn
from kudo_py.engine.base.canonical import same
from kudo_py.engine.spec.desired_state import Blocker, resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import KudoError, listing
from kudo_py.kube import ApiError, Kind


@click.command()
@options.instance_option
@click.option(
    "--to",
    "number",
    type=click.IntRange(min=1),
    metavar="REVISION",
    help="The revision to restore. The default is the last that completed before this spec.",
)
@click.option("--list", "only_list", is_flag=True, help="Only list the revisions that are kept.")
@options.dry_run_option
@options.wait_options
@options.cluster_options
@options.asynchronous
async def rollback(
    name: str,
    number: int | None,
    only_list: bool,
    dry_run: bool,
    wait: bool,
    wait_time: int | None,
    access: ClusterOptions,
) -> None:
    """Write an earlier revision's OperatorVersion and parameters back to an Instance's spec.

    That runs the same plans as any such change, and restores no data. Secret parameters, and
    those in parametersFrom, stay as they are. An OperatorVersion that was deleted is restored
    from its snapshot. If Git holds the Instance, revert the commit instead.

    \b
    Examples:
      kudo rollback --instance db --list
      kudo rollback --instance db --to 3 --wait
    """
    async with access.connect() as cluster:
        current = await cluster.instance(name)
        if only_list:
            _show_revisions(current)
            return
        if current.deleting:
            raise KudoError(f'Instance "{name}" is being deleted.')
        revision = revisions.choose_revision(
            current, await resolve_desired_state(cluster, current), number
        )
        stored = await cluster.version_at(*revision.operator_version_key)
        original = await cluster.version_for_revision(revision)
        parsed_version = _version_to_use(revision, stored, original)
        preserved = revisions.parameters_to_preserve(
            current, revision, parsed_version, original or parsed_version
        )
        wanted = current.replace(
            spec=revisions.spec_for(current, revision, parsed_version, preserved)
        )
        if isinstance(desired := resolve(wanted, parsed_version), Blocker):
            raise KudoError(f"Cannot go back to revision {revision.number}. {desired.message}")
        if unchanged := sorted(preserved & revision.parameters.keys()):
            warn(
                f"Secret and parametersFrom values are left as they are: {listing(unchanged, 20)}."
            )
        fields = _changed_fields(current, wanted)
        if stored and not fields:
            raise KudoError(f"The spec is already as in revision {revision.number}.")
        if dry_run:
            if stored is None:
                say(f"{parsed_version} is gone, and would be restored from its snapshot.")
            await previewing.show_change(cluster, wanted, desired)
            return
        await run_stored_preflight(wanted, desired, cluster)
        if stored is None:
            await _restore(cluster, parsed_version)
        if owner := await typed.find_owner(cluster, current):
            owner = await owner.change(wanted, parsed_version)
        else:
            current = Instance.model_validate(await cluster.set_fields(current, fields))
        say(f"instance {cluster.namespace}/{name} set back to revision {revision.number}")
        if wait and owner:
            await owner.until_ready(current, wait_time)
        elif wait:
            await until_ready(cluster, current, wait_time)


def _show_revisions(instance: Instance) -> None:
    """Print the revisions, with the names of the changed parameters. `--dry-run` shows values."""
    kept = revisions.available_revisions(instance)
    rows = [
        (
            str(each.number),
            each.completed_at,
            each.operator_version,
            _changed_parameters(each, older),
        )
        for each, older in zip(kept, (*kept[1:], None), strict=False)
    ]
    show_table(("REVISION", "COMPLETED", "OPERATORVERSION", "CHANGED"), rows)


def _changed_parameters(revision: Revision, older: Revision | None) -> str:
    before = older.parameters if older else {}
    explicit = {*revision.explicit, *(older.explicit if older else ())}
    after = revision.parameters
    return listing(sorted(name for name in explicit if not same(after.get(name), before.get(name))))


def _version_to_use(
    revision: Revision, stored: ParsedVersion | None, original: ParsedVersion | None
) -> ParsedVersion:
    subject = f'OperatorVersion "{revision.operator_version}"'
    if stored and stored.content != revision.content:
        warn(
            f"{subject} has been edited since revision {revision.number}, and is used as it is "
            "now. To have that revision's templates and plans, undo the edit."
        )
    if parsed_version := stored or original:
        return parsed_version
    raise KudoError(
        f'{subject} is gone from namespace "{revision.namespace}", and has no snapshot that you '
        "may read. Put it back with `kudo install --skip-instance`."
    )


def _changed_fields(current: Instance, wanted: Instance) -> Json:
    before, after = current.spec.to_json(), wanted.spec.to_json()
    return {
        f"/spec/{field}": after.get(field, {})
        for field in ("operatorVersion", "parameters")
        if not same(before.get(field), after.get(field))
    }


async def _restore(cluster: ClusterClient, parsed_version: ParsedVersion) -> None:
    """Create the OperatorVersion again with the spec as it was stored, and so the same digest."""
    empty = OperatorVersion(metadata=Metadata(name=parsed_version.name)).manifest()
    path = Kind.of(OperatorVersion).path(parsed_version.namespace)
    try:
        await cluster.post(path, empty | {"spec": parsed_version.stored_spec})
    except ApiError as error:
        if not error.forbidden:
            raise
        raise KudoError(
            f'{parsed_version} is gone from namespace "{parsed_version.namespace}", and you may '
            f"not restore it, so nothing was changed. Ask someone who may. {error}"
        ) from None
    say(
        f"operatorversion {'/'.join(parsed_version.key)} was gone, "
        "and is restored from its snapshot"
    )
