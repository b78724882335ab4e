"""Output for programs."""

import json
from collections.abc import Iterable
from typing import Any

from kudo_py import kyaml
from kudo_py.api.base import Json


def formatted(value: Any, output: str) -> str:
    return json.dumps(value, indent=2) + "\n" if output == "json" else kyaml.dump(value)


def yaml_stream(objects: Iterable[Json]) -> str:
    return "".join(f"---\n{kyaml.dump(each)}" for each in objects)
