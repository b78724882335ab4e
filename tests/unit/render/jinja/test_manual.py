"""docs/reference/templates.md says what the code does."""

import re

import pytest

from kudo_py import kyaml
from kudo_py.render import limits
from kudo_py.render.jinja.filters import FILTERS
from tests.support.paths import REPOSITORY

MANUAL = (REPOSITORY / "docs/reference/templates.md").read_text(encoding="utf-8")
FILTER_ROWS = re.findall(r"^\| `(\w+)[^`]*` \|.*\| `\{\{ (.*) \}\}` \| `(.*)` \|$", MANUAL, re.M)
EXAMPLES = re.findall(r"```jinja\n([^`]*)```\n\ngives\n\n```yaml\n([^`]*)```", MANUAL)
PARAMS = {"password": "a: 'b' #1", "replicas": 3, "ports": [80, 443], "labels": {"tier": "data"}}


def test_every_filter_is_documented():
    assert [name for name, _, _ in FILTER_ROWS] == list(FILTERS)


@pytest.mark.parametrize(("name", "expression", "result"), FILTER_ROWS)
def test_each_filter_gives_what_is_shown(author, name, expression, result):
    assert author.value(expression.replace("\\|", "|")) == kyaml.load(result, source=name)


def test_each_example_gives_what_is_shown(author):
    assert len(EXAMPLES) == MANUAL.count("\ngives\n") > 0
    for template, output in EXAMPLES:
        assert author.fields(template, **PARAMS) == kyaml.load(output, source="the manual")


@pytest.mark.parametrize(
    "limit",
    [
        f"| {limits.CPU_SECONDS:g} s |",
        f"| {limits.MEMORY_BYTES // limits.MIB} MiB |",
        f"| {limits.OUTPUT_BYTES // limits.MIB} MiB |",
        f"| {limits.OBJECTS} |",
        f"| {kyaml.MAX_DEPTH} levels |",
        f"| {kyaml.MAX_ALIASED_SIZE // 10**6} MB |",
        f"up to {limits.WORKERS} worker",
        f"{limits.WALL_SECONDS:g} s",
    ],
)
def test_the_limits_are_stated(limit):
    assert limit in MANUAL
