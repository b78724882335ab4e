"""`kudo controller`."""

import click


@click.command()
@click.option("--kubeconfig", metavar="FILE", help="The kubeconfig to use, instead of $KUBECONFIG.")
@click.option("-v", "--v", "level", default=0, metavar="LEVEL", help="Above 0, log every request.")
def controller(kubeconfig: str | None, level: int) -> None:
    """Run the plans of every Instance in the cluster.

    It acts as the kubeconfig's user, listens on no port, and runs until it is interrupted. Run one
    for a cluster. It can be stopped at any moment, and resumes from the Instances' status.
    """
    import asyncio
    import logging

    from kudo_py.controller.main import run

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("kudo_py").setLevel(logging.DEBUG if level else logging.INFO)
    asyncio.run(run(kubeconfig))
