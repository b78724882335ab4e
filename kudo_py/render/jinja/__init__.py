"""The Jinja dialect."""

from kudo_py.render.jinja.templates import JinjaTemplates

__all__ = ["JinjaTemplates"]
