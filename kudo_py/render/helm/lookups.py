"""Gives a chart's `lookup` its answers, though helm has no cluster.

Each call is rewritten into the include of a template that holds the answers so far. For any other
question that template fails and names it, so that the caller can answer it and render again.
Answers are written in TOML, the one format whose integers helm reads as a real `lookup` gives them.
"""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from kudo_py.render.helm.files import Files, is_template
from kudo_py.render.model import Answers

_MAY_CALL = re.compile(r"\{\{(?:(?!\{\{).){0,2000}?(?<![\w.$])lookup\b", re.S)
_TOKEN = re.compile(
    r"""/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|`[^`]*`|'(?:[^'\\\n]|\\.)*'|(?:\s-)?\}\}|[()|]|[\w.$]+""",
    re.S,
)
_ENDINGS = {"lookup": ' | include "kudo.lookup" | fromToml', "tpl": ' | include "kudo.tpl"'}
_QUESTION = re.compile(r"kudo-question:([\w+/=.]*);")
_DEFINITIONS = r"""
{{- define "kudo.lookup" }}
  {{- if ne (len .) 4 }}{{ fail "lookup takes an apiVersion, a kind, a namespace and a name" }}
  {{- end }}
  {{- $words := list }}{{ range . }}{{ $words = append $words (b64enc .) }}{{ end }}
  {{- include "kudo.answer" (join "." $words) }}
{{- end }}
{{- define "kudo.tpl" }}
  {{- $text := first . }}
  {{- if regexMatch `(?s)\{\{.*\b(lookup|tpl)\b` $text }}
    {{- $text = (include "kudo.answer" (b64enc $text) | fromToml).text }}
  {{- end }}
  {{- tpl $text (last .) }}
{{- end }}
{{- define "kudo.answer" }}
  {{- with get (dict %s) . }}{{ include . "" }}
  {{- else }}{{ fail (print "kudo-question:" . ";") }}{{ end }}
{{- end }}
"""


def files_with_answers(files: Files, values: dict[str, Any], answers: Answers) -> dict[str, bytes]:
    """Return the files to replace or add. There are none if nothing calls `lookup`."""
    texts = {name: content.decode(errors="surrogateescape") for name, content in files.items()}
    callers = [name for name, text in texts.items() if _may_call(text) and not _is_manual(name)]
    has_tpl_calls = _may_call(repr(values)) or not all(map(is_template, callers))
    if not (callers or has_tpl_calls):
        return {}
    functions = ("lookup", "tpl") if has_tpl_calls else ("lookup",)
    changed = {
        name: rewrite_calls(text, functions)
        for name, text in texts.items()
        if is_template(name) and any(each in text for each in functions)
    }
    names = []
    for number, (question, found) in enumerate(answers):
        answer = (
            {"text": rewrite_calls(question[0], tuple(_ENDINGS))} if len(question) == 1 else found
        )
        name, toml = f"kudo.answer.{number}", "\n".join(_pairs(answer))
        changed[f"templates/_{name}"] = f'{{{{ define "{name}" }}}}{toml}\n{{{{ end }}}}'
        names.append(f'"{_encoded(question)}" "{name}"')
    changed["templates/_kudo.lookup"] = _DEFINITIONS % " ".join(names)
    return {name: text.encode(errors="surrogateescape") for name, text in changed.items()}


def question_in(problem: str) -> list[str] | None:
    """Return the question that helm failed on, if that is why it failed."""
    if not (found := _QUESTION.search(problem)):
        return None
    try:
        words = [base64.b64decode(each).decode() for each in found[1].split(".")]
    except ValueError:
        return None
    return words if len(words) in (1, 4) else None


def rewrite_calls(template: str, functions: Sequence[str]) -> str:
    """Return the template with each `lookup a b c d` as `list a b c d | include …`."""
    pieces, done = [], 0
    for start, end, text in _edits(template, functions):
        pieces += [template[done:start], text]
        done = end
    return "".join([*pieces, template[done:]])


def _edits(template: str, functions: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    position = 0
    while (position := template.find("{{", position)) >= 0:
        endings = [""]  # What the command at each depth of parentheses must end with.
        for token in _TOKEN.finditer(template, position + 2):
            word, position = token[0], token.end()
            if word in functions:
                endings[-1] = _ENDINGS[word]
                yield token.start(), position, "list"
            elif word == "(":
                endings.append("")
            elif word in ("|", ")") or word.endswith("}}"):
                yield token.start(), token.start(), endings.pop()
                if word.endswith("}}"):
                    break
                if word == "|" or not endings:
                    endings.append("")
        else:
            return  # The action is not closed, as helm will say.


def _may_call(text: str) -> bool:
    return "lookup" in text and _MAY_CALL.search(text) is not None


def _is_manual(name: str) -> bool:
    return name.rpartition("/")[2] in ("README.md", "CHANGELOG.md")


def _encoded(question: Sequence[str]) -> str:
    return ".".join(base64.b64encode(each.encode()).decode() for each in question)


def _pairs(table: dict[str, Any]) -> Iterator[str]:
    """Yield `key=value` in TOML, which has no null. To a template, a missing key is the same."""
    return (f"{_toml(key)}={_toml(each)}" for key, each in table.items() if each is not None)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(_pairs(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_toml(each) for each in value if each is not None) + "]"
    text = json.dumps(value, ensure_ascii=False)
    return text.replace("{", "\\u007b").replace("\x7f", "\\u007f").replace("\ufeff", "\\ufeff")
