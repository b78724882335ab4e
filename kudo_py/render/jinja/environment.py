"""Jinja's sandbox, set up for manifests. Compiled templates call into it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from jinja2 import FunctionLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment, modifies_known_mutable
from jinja2.utils import Namespace, missing

from kudo_py.render.errors import UsageError
from kudo_py.render.jinja import snippets
from kudo_py.render.jinja.advice import missing_member
from kudo_py.render.jinja.comments import reject_standard_comments
from kudo_py.render.jinja.compiler import Compiler
from kudo_py.render.jinja.filters import FILTERS, TESTS, fail
from kudo_py.render.jinja.imports import loaded, returning_values
from kudo_py.render.jinja.output import BlockText, MacroOutput, gather, text, written
from kudo_py.render.jinja.standard import adapt_filters, formattable, modulo
from kudo_py.render.observed import PodResults, RecordingMap
from kudo_py.render.placeholders import TemplateText, reject_reserved

_MAX_POWER_BITS = 10_000


class Missing(StrictUndefined):
    _owner_spelling = ""

    @property
    def _undefined_message(self) -> str:
        if self._undefined_hint or self._undefined_obj is missing:
            return super()._undefined_message
        return missing_member(self._undefined_obj, self._undefined_name, self._owner_spelling)


class Environment(ImmutableSandboxedEnvironment):
    code_generator_class = Compiler
    template_class = snippets.Template
    intercepted_binops = frozenset({"**", "%"})

    source = TemplateText
    namespace = Namespace
    written = staticmethod(written)
    returning_values = staticmethod(returning_values)

    def __init__(self, files: Mapping[str, str], imports: Mapping[str, str] | None = None) -> None:
        super().__init__(
            loader=FunctionLoader(self._read),
            undefined=Missing,
            comment_start_string="{%#",
            comment_end_string="#%}",
            keep_trailing_newline=True,
            extensions=["jinja2.ext.loopcontrols"],
            optimized=False,  # Folding constants would run them outside our rules.
            auto_reload=False,
            cache_size=-1,
        )
        self.files = files
        self.imports = imports or {}
        self.filters = adapt_filters(self.filters) | FILTERS
        self.tests |= TESTS
        self.tests["none"] = _is_none
        del self.globals["lipsum"], self.globals["namespace"]
        self.globals["fail"] = fail
        self.binop_table |= {"**": _power, "%": modulo}

    def _read(self, name: str) -> str | None:
        if name in snippets.VERSIONS:
            return snippets.source_of(name)
        if name in self.files:
            snippets.reject_reserved_name(name)
            reject_reserved(name, self.files[name])
            reject_standard_comments(self, name, self.files[name])
        return self.files.get(name)

    def is_imported(self, name: str) -> bool:
        """Return whether `imports` names the file. The snippet library has rules of its own."""
        return name in self.imports.values() and name not in snippets.VERSIONS

    @staticmethod
    def concat(output: Iterable[Any]) -> MacroOutput:
        return MacroOutput(gather(output))

    @staticmethod
    def joined(*operands: Any) -> str:
        return "".join(map(text, operands))

    @staticmethod
    def require_namespace(owner: Any) -> None:
        if not isinstance(owner, Namespace):
            raise UsageError("only a namespace() has attributes that can be set. Use a variable.")

    def getattr(self, obj: Any, attribute: str, spelling: str = "") -> Any:
        if isinstance(obj, dict):
            return self.getitem(obj, attribute, spelling)
        return _name_owner(spelling, super().getattr(loaded(obj), attribute))

    def getitem(self, obj: Any, argument: Any, spelling: str = "") -> Any:
        if not isinstance(obj, dict):
            return _name_owner(spelling, super().getitem(loaded(obj), argument))
        if argument in obj or isinstance(obj, PodResults):
            return obj[argument]
        return _name_owner(spelling, self.undefined(obj=obj, name=argument))

    def method(self, obj: Any, name: str, spelling: str) -> Any:
        return _name_owner(spelling, super().getattr(loaded(obj), name))

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, MacroOutput | BlockText) and not hasattr(str, attr):
            return False
        return super().is_safe_attribute(obj, attr, value)

    def unsafe_undefined(self, obj: Any, attribute: str) -> NoReturn:
        if modifies_known_mutable(obj, attribute):
            raise UsageError(
                f"{attribute}() would change a list or a map in place. Make a new one, as in "
                "ports + [80] or dict(labels, tier='db'); in a loop, keep it in a namespace()."
            )
        raise UsageError(f'"{attribute}" is internal, and templates may not use it.')

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        format_safely = super().wrap_str_format(value)
        if format_safely is None or value.__name__ != "format":
            return format_safely
        return lambda *args, **kwargs: format_safely(
            *map(formattable, args), **{name: formattable(each) for name, each in kwargs.items()}
        )


@pass_context
def _is_none(context: Context, value: Any) -> bool:
    """Test for none. In a check or a trigger, what does not exist must not pass as `not none`."""
    if isinstance(value, Missing) and isinstance(context.get("checks"), RecordingMap):
        value._fail_with_undefined_error()
    return value is None


def _name_owner(spelling: str, result: Any) -> Any:
    if isinstance(result, Missing):
        result._owner_spelling = result._owner_spelling or spelling
    return result


def _power(base: Any, exponent: Any) -> Any:
    integers = isinstance(base, int) and isinstance(exponent, int)
    if integers and (abs(base).bit_length() - 1) * exponent > _MAX_POWER_BITS:
        raise UsageError(
            f"this power is beyond the limit of {_MAX_POWER_BITS} bits. Use smaller numbers."
        )
    return base**exponent
