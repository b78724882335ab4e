"""gotpl's parser, held to the grammar of Go 1.15.

This extends an inner class of gotpl, which is why gotpl is pinned to one release.
"""

import re
from dataclasses import replace

from gotpl import TemplateSyntaxError
from gotpl.parse import nodes
from gotpl.parse.lexer import lex
from gotpl.parse.parser import DEFAULT_LIMITS, _Parser
from gotpl.parse.tokens import Token, TokenKind

from kudo_py.render.go import diagnosis
from kudo_py.render.go.data import decoded
from kudo_py.render.go.functions import FUNCTIONS

_MAX_NUMBER_LENGTH = 400
_ESCAPE = re.compile(r"((?:\\x[89a-fA-F][0-9a-fA-F])+)|\\.")


def parse(name: str, source: str) -> nodes.ParsedTemplate:
    """Parse a template, or raise TemplateSyntaxError."""
    # Named as functions, these two are not keywords.
    tokens = tuple(lex(source, functions=("break", "continue")))
    return _Go115Parser(source, tokens, name).parse_document()


class _Go115Parser(_Parser):
    """Knows the variables in scope while it parses, as Go does."""

    def __init__(self, source: str, tokens: tuple[Token, ...], name: str) -> None:
        super().__init__(source, tokens, name, DEFAULT_LIMITS)
        self._variables = ["$"]

    def parse_declarations(self) -> tuple[list[nodes.VariableNode], bool]:
        variables, is_assignment = super().parse_declarations()
        self._variables += (variable.name for variable in variables)
        return variables, is_assignment

    def parse_branch_contents(self, kind: TokenKind, start: int, depth: int) -> nodes.TemplateNode:
        outside = len(self._variables)
        branch = super().parse_branch_contents(kind, start, depth)
        del self._variables[outside:]
        return branch

    def parse_list(
        self, stop_kinds: set[TokenKind], *, depth: int, top_level: bool
    ) -> tuple[nodes.ListNode, TokenKind | None]:
        opening = self.tokens[self.index - 1]
        try:
            return super().parse_list(stop_kinds, depth=depth, top_level=top_level)
        except TemplateSyntaxError as error:
            if str(error).endswith("unexpected EOF"):
                raise self.error(opening, diagnosis.UNCLOSED_BLOCK) from None
            raise

    def parse_definition(self, depth: int) -> None:
        outside, self._variables = self._variables, ["$"]
        super().parse_definition(depth)
        self._variables = outside

    def parse_term(self) -> nodes.TermNode:
        token, term = self.peek(), super().parse_term()
        if isinstance(term, nodes.VariableNode) and term.name not in self._variables:
            raise self.error(token, diagnosis.unknown_variable(term.name, self._variables))
        if not isinstance(term, nodes.IdentifierNode):
            return term
        if term.name not in FUNCTIONS:
            raise self.error(token, diagnosis.unknown_function(term.name, FUNCTIONS))
        fields, end = self.collect_following_fields(term.end)
        if not fields:
            return term
        # `now.Year` is `(now).Year`.
        call = nodes.CommandNode((term,), term.start, term.end)
        pipeline = nodes.PipeNode((), False, (call,), term.start, term.end)
        return nodes.ParenthesizedNode(pipeline, fields, term.start, end)

    def validate_number(self, token: Token, *, is_complex: bool) -> None:
        if token.value.endswith("i") or len(token.value) > _MAX_NUMBER_LENGTH:
            raise self.error(token, "this is not an integer or a float of 64 bits.")
        super().validate_number(token, is_complex=is_complex)

    def unquote_go(self, token: Token) -> str:
        """Unquote a literal. In a string, `\\xc3\\xa9` is two bytes of one character."""
        if token.kind is TokenKind.STRING:
            token = replace(token, value=_ESCAPE.sub(_bytes_as_text, token.value))
        return super().unquote_go(token)


def _bytes_as_text(escape: re.Match[str]) -> str:
    return decoded(bytes.fromhex(escape[1].replace("\\x", ""))) if escape[1] else escape[0]
