"""Formats data as JSON or YAML, for other programs."""

import json
from collections.abc import Iterable
from typing import Any

import click

from kudo_py import kyaml
from kudo_py.api.base import Json


def format_data(value: Any, output: str) -> str:
    return json.dumps(value, indent=2) + "\n" if output == "json" else kyaml.dump(value)


def yaml_stream(objects: Iterable[Json]) -> str:
    return "".join(f"---\n{kyaml.dump(each)}" for each in objects)


def show_manifests(objects: list[Json], output: str | None) -> None:
    """Print what a dry run would apply: in a form that kubectl accepts, or else by name."""
    if output == "yaml":
        click.echo(yaml_stream(objects), nl=False)
    elif output:
        whole = {"apiVersion": "v1", "kind": "List", "items": objects}
        click.echo(format_data(whole, output), nl=False)
    else:
        for body in objects:
            click.echo(f"{body['kind'].lower()} {body['metadata']['name']} (dry run)")
