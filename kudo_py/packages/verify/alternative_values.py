"""Suggests values other than the defaults that may make a template render an optional object."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.parameters import Parameter
from kudo_py.engine.base.canonical import same
from kudo_py.engine.parameters.values import BadValueError
from kudo_py.packages.verify.analysis import TemplateAnalysis
from kudo_py.packages.verify.sample_values import FIRST_SAMPLES
from kudo_py.render.helm import CHART
from kudo_py.render.helm.files import decode_chart, text_of

_QUOTED_WORD = re.compile(r"""["']([-\w.]+)["']""")


def may_render(analysis: TemplateAnalysis, template: str, kinds: Collection[str]) -> bool:
    """Return whether the template, or a file that it includes, names one of these kinds."""
    if template == CHART:
        return bool(_chart_templates_for(analysis, kinds))
    texts, spelt = analysis.contents.parsed_version.templates, _kind_pattern(kinds)
    return any(spelt.search(texts.get(name, "")) for name in analysis.reached_from([template]))


def _kind_pattern(kinds: Collection[str]) -> re.Pattern[str]:
    return re.compile(rf"""kind["']?\s*[:=]\s*["']?({"|".join(map(re.escape, kinds))})\b""")


def _chart_templates_for(analysis: TemplateAnalysis, kinds: Collection[str]) -> dict[str, str]:
    stored, spelt = analysis.contents.parsed_version.spec.chart, _kind_pattern(kinds)
    files = decode_chart(stored) if stored else {}
    texts = {name: text_of(files, name) for name in files if "templates/" in name}
    return {name: text for name, text in texts.items() if spelt.search(text)}


def _worth_trying(analysis: TemplateAnalysis, kinds: Collection[str]) -> Iterator[Parameter]:
    """Yield the parameters to vary. A chart is slow to render, so only its likely switches
    count."""
    makers = _chart_templates_for(analysis, kinds)
    openings = (re.split(r"(?m)^kind:", text)[0] for text in makers.values())
    switches = {*re.findall(r"\.Values\.(\w+)", "".join(openings))}
    for each in analysis.contents.parsed_version.parameters.values():
        is_subchart = any(path.startswith(f"charts/{each.chart_value}") for path in makers)
        if not each.chart_value or each.chart_value in switches or is_subchart:
            yield each


def changes_to_try(
    analysis: TemplateAnalysis, kinds: Collection[str], usual: Json
) -> Iterator[Json]:
    """Yield sets of changed values: first all increased, then one change at a time.

    The parameters that the kinds' templates read come first.
    """
    parsed_version = analysis.contents.parsed_version
    makers = [name for name in parsed_version.spec.templates if may_render(analysis, name, kinds)]
    words = _compared_words(analysis, analysis.reached_from([*makers, *analysis.contents.fields]))
    declared = sorted(_worth_trying(analysis, kinds), key=lambda each: each.name not in words)

    def changes(parameter: Parameter, candidates: Iterable[Any]) -> Iterator[Json]:
        for candidate in candidates:
            with suppress(BadValueError):
                if not same(
                    value := parsed_version.value(parameter, candidate), usual[parameter.name]
                ):
                    yield {parameter.name: value}

    more = {each.name: [*changes(each, [_increased(each, usual[each.name])])] for each in declared}
    yield {name: found[0][name] for name, found in more.items() if found}
    for each in declared:
        yield from more[each.name]
        less = ["false"] if str(usual[each.name]).lower() == "true" else []
        yield from changes(each, [*each.enum, *words.get(each.name, ()), *less])


def _compared_words(
    analysis: TemplateAnalysis, templates: Iterable[str]
) -> dict[str, dict[str, None]]:
    """Return the words that each parameter may be compared with: the "ha" of `mode == "ha"`."""
    words: dict[str, dict[str, None]] = {}
    for template in sorted(templates):
        lines = analysis.contents.parsed_version.templates.get(template, "").split("\n")
        for use in analysis.uses.get(template, ()):
            if use.kind in ("parameter", "optional"):
                found = _QUOTED_WORD.findall("".join(lines[use.line - 1 : use.line]))
                words.setdefault(use.name, {}).update(dict.fromkeys(found))
    return words


def _increased(parameter: Parameter, value: Any) -> Any:
    if value in (None, "", [], {}):
        return FIRST_SAMPLES.get(parameter.value_type, FIRST_SAMPLES["string"])
    if re.fullmatch("[0-9]{1,9}", str(value)):
        return min(int(value) + 2, int(parameter.maximum or int(value) + 2))
    return "true" if str(value).lower() == "false" else _switched_on(value)


def _switched_on(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _switched_on(each) for key, each in value.items()}
    return True if value is False else value
