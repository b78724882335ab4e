"""The import of a bundle through the CLI."""

import json
from pathlib import Path

import pytest

from tests.support.samples.cnab import MINIMAL


@pytest.fixture
def importer(kudo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text=None, **fields):
        bundle = MINIMAL | {"definitions": {"text": {"type": "string"}}} | fields
        Path("bundle.json").write_text(text or json.dumps(bundle, ensure_ascii=False))
        return kudo("package", "import", "cnab", "bundle.json", "--destination", "out")

    return run
