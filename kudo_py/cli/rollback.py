"""`kudo rollback`."""

import click

from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.status import Revision
from kudo_py.cli import options, previewing, revisions, typed
from kudo_py.cli.cluster import Access, Cluster
from kudo_py.cli.rehearsal import rehearse_stored
from kudo_py.cli.requests import desired_of
from kudo_py.cli.text import say, show_table, warn
from kudo_py.cli.waiting import until_ready
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.canonical import same
from kudo_py.engine.target import Obstacle, resolve
from kudo_py.errors import KudoError, listing
from kudo_py.kube import ApiError, Kind


@click.command()
@options.instance_option
@click.option(
    "--to",
    "number",
    type=click.IntRange(min=1),
    metavar="REVISION",
    help="By default, the last that completed; or, if that is the spec, the one before it.",
)
@click.option("--list", "only_list", is_flag=True, help="Only list the revisions that are kept.")
@previewing.dry_run_option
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
    access: Access,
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
            _list(current)
            return
        if current.deleting:
            raise KudoError(f'Instance "{name}" is being deleted.')
        revision = revisions.chosen(current, await desired_of(cluster, current), number)
        stored = await cluster.blueprint_at(*revision.operator_version_key)
        original = await cluster.blueprint_of(revision)
        blueprint = _to_use(revision, stored, original)
        alone = revisions.left_alone(current, revision, blueprint, original or blueprint)
        wanted = current.but(spec=revisions.spec_for(current, revision, blueprint, alone))
        if isinstance(target := resolve(wanted, blueprint), Obstacle):
            raise KudoError(f"Cannot go back to revision {revision.number}. {target.message}")
        if unchanged := sorted(alone & revision.parameters.keys()):
            warn(
                f"Secret and parametersFrom values are left as they are: {listing(unchanged, 20)}."
            )
        fields = _changed_fields(current, wanted)
        if stored and not fields:
            raise KudoError(f"The spec is already as in revision {revision.number}.")
        if dry_run:
            if stored is None:
                say(f"{blueprint} is gone, and would be restored from its snapshot.")
            await previewing.show_change(cluster, wanted, target)
            return
        await rehearse_stored(wanted, target, cluster)
        if stored is None:
            await _restore(cluster, blueprint)
        if owner := await typed.owner_of(cluster, current):
            owner = await owner.change(wanted, blueprint)
        else:
            current = Instance.model_validate(await cluster.set_fields(current, fields))
        say(f"instance {cluster.namespace}/{name} set back to revision {revision.number}")
        if wait and owner:
            await owner.until_ready(current, wait_time)
        elif wait:
            await until_ready(cluster, current, wait_time)


def _list(instance: Instance) -> None:
    """Values are left out: the names say enough, and `--dry-run` says the rest."""
    kept = revisions.kept(instance)
    rows = [
        (str(each.number), each.completed_at, each.operator_version, _news(each, older))
        for each, older in zip(kept, (*kept[1:], None), strict=False)
    ]
    show_table(("REVISION", "COMPLETED", "OPERATORVERSION", "CHANGED"), rows)


def _news(revision: Revision, older: Revision | None) -> str:
    before = older.parameters if older else {}
    explicit = {*revision.explicit, *(older.explicit if older else ())}
    after = revision.parameters
    return listing(sorted(name for name in explicit if not same(after.get(name), before.get(name))))


def _to_use(revision: Revision, stored: Blueprint | None, original: Blueprint | None) -> Blueprint:
    subject = f'OperatorVersion "{revision.operator_version}"'
    if stored and stored.content != revision.content:
        warn(
            f"{subject} has been edited since revision {revision.number}, and is used as it is "
            "now. To have that revision's templates and plans, undo the edit."
        )
    if blueprint := stored or original:
        return blueprint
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


async def _restore(cluster: Cluster, blueprint: Blueprint) -> None:
    """With the spec as it was stored, so that it has the same digest."""
    empty = OperatorVersion(metadata=Metadata(name=blueprint.name)).manifest()
    path = Kind.of(OperatorVersion).path(blueprint.namespace)
    try:
        await cluster.post(path, empty | {"spec": blueprint.stored_spec})
    except ApiError as error:
        if not error.forbidden:
            raise
        raise KudoError(
            f'{blueprint} is gone from namespace "{blueprint.namespace}", and you may not restore '
            f"it, so nothing was changed. Ask someone who may. {error}"
        ) from None
    say(f"operatorversion {'/'.join(blueprint.key)} was gone, and is restored from its snapshot")
