import asyncio
import contextlib
import json
from dataclasses import replace

import pytest

from kudo_py.render import Renderer, RenderError, TemplateSet
from tests.support.samples.render_context import CONTEXT

IDENTITY = "\napiVersion: v1\nkind: Thing\nmetadata: {name: thing}\n"


class Author:
    """Renders through a real worker, as if it were not asynchronous."""

    def __init__(self, runner, renderer):
        self.run = runner.run
        self.renderer = renderer

    def start(self, files, names=("t.yaml",), *, engine="jinja", tenant="", **context):
        templates = TemplateSet(json.dumps(files), engine, files)
        return self.renderer.render(templates, names, replace(CONTEXT, **context), tenant=tenant)

    def manifests(self, files, names=("t.yaml",), **options):
        return self.run(self.start(files, names, **options))

    def document(self, text, *, engine="jinja", **context):
        templates = TemplateSet(text, engine, {"t.yaml": text})
        return self.run(self.renderer.document(templates, "t.yaml", replace(CONTEXT, **context)))

    def fields(self, text, files=None, **params):
        """The fields that the text gives to an object which has its identity already."""
        (manifest,) = self.manifests({"t.yaml": IDENTITY + text, **(files or {})}, params=params)
        identity = {"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "thing"}}
        assert {key: manifest.body.pop(key) for key in identity} == identity
        return manifest.body

    def value(self, expression, **params):
        return self.fields("v: {{ " + expression + " }}", **params)["v"]

    def error(self, text, files=None, *, engine="jinja", **params):
        with pytest.raises(RenderError) as caught:
            self.manifests({"t.yaml": text, **(files or {})}, engine=engine, params=params)
        return caught.value

    def check(self, files, engine="jinja"):
        return self.run(self.renderer.check(TemplateSet(json.dumps(files), engine, files)))


@contextlib.contextmanager
def _author(**limits):
    with asyncio.Runner() as runner:
        renderer = runner.run(Renderer(**limits).__aenter__())
        try:
            yield Author(runner, renderer)
        finally:
            runner.run(renderer.__aexit__())


@pytest.fixture(scope="module")
def author():
    with _author() as shared:
        yield shared


@pytest.fixture
def new_author():
    """A context manager for an Author with workers and limits of its own."""
    return _author
