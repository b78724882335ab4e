"""Jinja's sandbox, set up for manifests. Compiled templates call into it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from jinja2 import FunctionLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment, modifies_known_mutable
from jinja2.utils import Namespace, missing

from kudo_py.errors import suggest
from kudo_py.render.draft import Source, refuse_reserved
from kudo_py.render.errors import UsageError
from kudo_py.render.jinja.compiler import Compiler
from kudo_py.render.jinja.filters import FILTERS, fail
from kudo_py.render.jinja.output import Structure, gather, text, written
from kudo_py.render.jinja.standard import adapted, formattable, modulo

_MOST_POWER_BITS = 10_000


class Missing(StrictUndefined):
    __slots__ = ()

    @property
    def _undefined_message(self) -> str:
        owner, name = self._undefined_obj, str(self._undefined_name)[:100]
        if self._undefined_hint or owner is missing:
            return super()._undefined_message
        if isinstance(owner, dict):
            return f'there is no "{name}" in this map. {suggest(name, map(str, owner))}'
        if owner is None:
            return f'there is no "{name}" in a value that is none. Test it first, or use default().'
        return f'there is no "{name}" in this {type(owner).__name__}. Check the name and the type.'


class Environment(ImmutableSandboxedEnvironment):
    code_generator_class = Compiler
    intercepted_binops = frozenset({"**", "%"})

    source = Source
    namespace = Namespace
    written = staticmethod(written)

    def __init__(self, files: Mapping[str, str]) -> None:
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
        self.filters = adapted(self.filters) | FILTERS
        del self.globals["lipsum"], self.globals["namespace"]
        self.globals["fail"] = fail
        self.binop_table |= {"**": _power, "%": modulo}

    def _read(self, name: str) -> str | None:
        if name in self.files:
            refuse_reserved(name, self.files[name])
        return self.files.get(name)

    @staticmethod
    def concat(output: Iterable[Any]) -> Structure:
        return Structure(gather(output))

    @staticmethod
    def joined(*operands: Any) -> str:
        return "".join(map(text, operands))

    @staticmethod
    def require_namespace(owner: Any) -> None:
        if not isinstance(owner, Namespace):
            raise UsageError("only a namespace() has attributes that can be set. Use a variable.")

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, dict):
            return self.getitem(obj, attribute)
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, dict):
            return obj[argument] if argument in obj else self.undefined(obj=obj, name=argument)
        return super().getitem(obj, argument)

    def method(self, obj: Any, name: str) -> Any:
        return super().getattr(obj, name)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, Structure) and not hasattr(str, attr):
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


def _power(base: Any, exponent: Any) -> Any:
    integers = isinstance(base, int) and isinstance(exponent, int)
    if integers and (abs(base).bit_length() - 1) * exponent > _MOST_POWER_BITS:
        raise UsageError(
            f"this power is beyond the limit of {_MOST_POWER_BITS} bits. Use smaller numbers."
        )
    return base**exponent
