"""Answering `lookup` from outside helm."""

import asyncio
from functools import partial

import pytest

from kudo_py.render import Renderer, RenderError
from kudo_py.render.helm.files import encode_chart
from kudo_py.render.model import Release
from kudo_py.tasks.rendering import chart_lookups
from tests.support.samples.charts import HEADING


def rendered(data, answer):
    template = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {data}"
    chart = encode_chart({"Chart.yaml": HEADING.encode(), "templates/a.yaml": template.encode()})

    async def read(query):
        return answer

    async def run():
        async with Renderer() as renderer:
            render = partial(renderer.chart, Release(chart, "a", "b", []))
            return await chart_lookups.ChartLookups(render, read).objects()

    return asyncio.run(run())[0].body["data"]


def test_an_answer_of_any_shape_arrives_whole():
    answer = {"": [{"a.b": [[], {}]}, 1.5, True], "big": 2**40, "text": '}}{{ " \0 \u2028 \\'}
    assert rendered('{{ lookup "v1" "A" "b" "c" | toJson }}', answer) == answer


def test_the_number_and_the_size_of_lookups_are_bounded(monkeypatch):
    data = '{{ range until 4 }}{{ $_ := lookup "v1" "A" "b" (toString .) }}{{ end }}{}'
    with pytest.raises(RenderError, match="find more than 4 MiB"):
        rendered(data, {"text": "x" * 3 * 2**20})
    monkeypatch.setattr(chart_lookups, "LOOKUPS", 3)
    with pytest.raises(RenderError, match="limit of 3 different lookups"):
        rendered(data, {})
