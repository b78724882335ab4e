"""The Go templates of KUDO packages. Nothing outside this package knows of gotpl."""

from kudo_py.render.go.templates import GoTemplates

__all__ = ["GoTemplates"]
