"""The long form of the fault suite."""

import shutil
import sys
import tempfile
from pathlib import Path

import click

from tests.chaos import storm_run
from tests.chaos.sabotage import SABOTAGES


@click.command(help=__doc__)
@click.option("--seed", default=1, show_default=True, help="Fixes the faults and the users' moves.")
@click.option("--faults", default=500, show_default=True, type=click.IntRange(1))
@click.option("--sabotage", type=click.Choice(SABOTAGES), help="Break the controller in this way.")
def main(seed, faults, sabotage):
    directory = Path(tempfile.mkdtemp(prefix="kudo-chaos-"))
    click.echo(f"The logs are in {directory}, and stay there unless every verdict holds.")
    report = storm_run.run(directory, seed, faults, sabotages=[sabotage or ""], say=click.echo)
    click.echo(report)
    if report.findings:
        sys.exit(1)
    shutil.rmtree(directory)


if __name__ == "__main__":
    main()
