"""Starlark templates: a `main(ctx)` that returns objects as data, so no YAML is ever parsed."""

from kudo_py.render.starlark.templates import StarlarkTemplates

__all__ = ["StarlarkTemplates"]
