"""`kudo get`."""

from collections import defaultdict

import click

from kudo_py.api.base import Json, Resource
from kudo_py.api.instance import Instance
from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.plan_run import PlanRun
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.output.formats import format_data, yaml_stream
from kudo_py.cli.output.text import Node, format_tree, printable, say, show_table
from kudo_py.engine.scheduling.plan_runs import in_order

_ALL = "all"
_RESOURCES: dict[str, tuple[type[Resource], ...]] = {
    "instances": (Instance,),
    "operators": (Operator,),
    "operatorversions": (OperatorVersion,),
    "planruns": (PlanRun,),
    _ALL: (Operator, OperatorVersion, Instance),
}


class _SingularOrPlural(click.Choice[str]):
    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        plural = f"{value.lower().removesuffix('s')}s"
        return super().convert(plural if plural in self.choices else value, param, ctx)


@click.command()
@click.argument("what", type=_SingularOrPlural(list(_RESOURCES)))
@options.output_option
@options.cluster_options
@options.asynchronous
async def get(what: str, output: str | None, access: ClusterOptions) -> None:
    """List what is installed in a namespace. Also called `list`.

    `all` puts each Instance under its version, and each version under its operator. The
    singular, such as `instance`, works too.
    """
    async with access.connect() as cluster:
        bodies = [
            body for resource in _RESOURCES[what] for body in await cluster.list_all(resource)
        ]
        if not bodies:
            await cluster.require_namespace()
    for body in bodies:
        body["metadata"].pop("managedFields", None)
    if output == "json":
        click.echo(format_data(bodies, output), nl=False)
    elif output == "yaml":
        click.echo(yaml_stream(bodies) + "...\n" if bodies else "", nl=False)
    elif what == PlanRun.PLURAL:
        plan_runs = in_order(map(PlanRun.model_validate, bodies))
        show_table(("NAME", "INSTANCE", "PLAN", "STATUS", "REASON"), list(map(_row, plan_runs)))
    else:
        subject = "operators including their versions and instances" if what == _ALL else what
        say(f'List of current installed {subject} in namespace "{cluster.namespace}":')
        nodes = nested_nodes(bodies) if what == _ALL else [Node(_name(body)) for body in bodies]
        click.echo(format_tree(Node(".", nodes)))


def _row(plan_run: PlanRun) -> tuple[str, ...]:
    spec, status = plan_run.spec, plan_run.status
    return plan_run.metadata.name, spec.instance, spec.plan, status.status or "", status.reason


def nested_nodes(bodies: list[Json]) -> list[Node]:
    """Nest Instances under versions, and versions under operators, showing any missing parent."""
    of_kind = defaultdict(list)
    for body in bodies:
        of_kind[body["kind"]].append(body)

    instances_of: dict[str, list[Node]] = defaultdict(list)
    for instance in map(Instance.model_validate, of_kind[Instance.KIND]):
        namespace, name = instance.operator_version_key
        version = name if namespace == instance.metadata.namespace else f"{namespace}/{name}"
        instances_of[version].append(Node(instance.metadata.name))

    versions_of: dict[str, list[Node]] = defaultdict(list)
    for body in of_kind[OperatorVersion.KIND]:
        operator = OperatorVersion.model_validate(body).spec.operator.name
        versions_of[operator].append(Node(_name(body), instances_of.pop(_name(body), [])))

    operators = [
        Node(_name(body), versions_of.pop(_name(body), [])) for body in of_kind[Operator.KIND]
    ]
    return [*operators, *_missing(Operator, versions_of), *_missing(OperatorVersion, instances_of)]


def _missing(resource: type[Resource], orphans: dict[str, list[Node]]) -> list[Node]:
    return [
        Node(printable(f'({resource.KIND} "{name}" is not in this namespace)'), children)
        for name, children in sorted(orphans.items())
    ]


def _name(body: Json) -> str:
    return printable(body["metadata"]["name"])
