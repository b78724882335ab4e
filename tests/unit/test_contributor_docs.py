"""The pages for contributors describe the code as it is."""

import ast
import inspect
import re

import pytest

from kudo_py.controller.instance.reconcile import reconcile
from tests.support.paths import REPOSITORY

ARCHITECTURE = REPOSITORY / "docs/contributing/architecture.md"
PAGES = [REPOSITORY / "CONTRIBUTING.md", ARCHITECTURE, ARCHITECTURE.with_name("tests.md")]


def test_the_architecture_page_lists_the_stages_of_reconcile_in_order():
    tree = ast.parse(inspect.getsource(reconcile))
    [holding] = (node for node in ast.walk(tree) if isinstance(node, ast.AsyncWith))
    calls = [node for each in holding.body for node in ast.walk(each) if isinstance(node, ast.Call)]
    # An early return repeats a stage, whose place is that of its last call.
    lines = {ast.unparse(call.func): call.lineno for call in sorted(calls, key=lambda c: c.lineno)}
    stages = sorted(lines.keys() - {"Done", "worst"}, key=lines.get)

    assert re.findall(r"^\| `(_\w+)` \|", ARCHITECTURE.read_text(), re.MULTILINE) == stages


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`([\w/]+(?:\.py|/))`", page.read_text())
    roots = REPOSITORY, REPOSITORY / "kudo_py"

    assert [path for path in named if not any((root / path).exists() for root in roots)] == []
