"""Renders and verifies KUDO's Kafka package, the largest of its community's.

The package is not part of this project: KUDO_CORPUS names a folder that has `packages/kafka`.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import click

from kudo_py.engine.spec.parsed_version import DEPLOY, ParsedVersion
from kudo_py.packages import load_package
from kudo_py.render import Context, Renderer
from kudo_py.render.go import GoTemplates, syntax
from kudo_py.tasks.rendering.template_context import template_set

INSTANCES = 50
VERIFICATIONS = 7


def main() -> None:
    if not (corpus := os.environ.get("KUDO_CORPUS")):
        click.echo("Skipped Go templates: KUDO_CORPUS does not name a folder with packages/kafka.")
        return
    folder = Path(corpus, "packages", "kafka")
    parsed_version = load_package(folder).parsed_version("default")

    first, *later = parses(parsed_version)
    click.echo(f"Kafka has {len(parsed_version.spec.templates)} templates.")
    click.echo(f"Parses: {first} for the first Instance, {sum(later)} for the next {len(later)}")

    cold, *warm = asyncio.run(rendering_seconds(parsed_version))
    usual = statistics.median(warm)
    click.echo(
        f"Rendering them all in a worker: {cold * 1000:.0f} ms for the first Instance, "
        f"then {usual * 1000:.1f} ms ({cold / usual:.0f} times less)"
    )

    rounds = [
        (command_seconds("--help"), command_seconds(str(folder))) for _ in range(VERIFICATIONS)
    ]
    floor, verifying = map(statistics.median, zip(*rounds, strict=True))
    click.echo(
        f"kudo package verify: {verifying:.2f} s, {verifying / floor:.1f} times its --help "
        f"({floor:.2f} s)"
    )


def contexts(parsed_version: ParsedVersion) -> Iterator[Context]:
    for number in range(INSTANCES):
        name = f"kafka-{number}"
        yield Context(
            name=name,
            namespace=name,
            params=parsed_version.defaults,
            previous=None,
            operator_name=parsed_version.spec.operator.name,
            operator_version=parsed_version.spec.version,
            app_version=parsed_version.spec.app_version,
            plan=DEPLOY,
            phase="phase",
            step="step",
            run=1,
            pipes=dict(parsed_version.pipes(DEPLOY, name)),
        )


def parses(parsed_version: ParsedVersion) -> Iterator[int]:
    """Yield each Instance's number of parses, by running a worker's code in this process."""
    for context in contexts(parsed_version):
        with patch.object(syntax, "parse", wraps=syntax.parse) as parse:
            templates = GoTemplates(parsed_version.spec.templates)
            for name in parsed_version.spec.templates:
                templates.output(name, context)
        yield parse.call_count


async def rendering_seconds(parsed_version: ParsedVersion) -> list[float]:
    """Return the time to render each Instance. The first also starts the worker."""
    templates, seconds = template_set(parsed_version), []
    pods = {task.spec.pod for task in parsed_version.spec.tasks if task.spec.pod}
    async with Renderer() as renderer:
        for context in contexts(parsed_version):
            start = time.perf_counter()
            await renderer.render(templates, sorted(templates.files.keys() - pods), context)
            for pod in pods:
                await renderer.document(templates, pod, context)
            seconds.append(time.perf_counter() - start)
    return seconds


def command_seconds(argument: str) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "kudo_py", "package", "verify", argument]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
