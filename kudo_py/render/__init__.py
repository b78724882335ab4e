"""Renders templates to Kubernetes objects, in worker processes with limits on CPU and memory."""

from kudo_py.render.errors import RenderError, WorkerError
from kudo_py.render.model import Context, Manifest, TemplateSet
from kudo_py.render.renderer import Renderer

__all__ = ["Context", "Manifest", "RenderError", "Renderer", "TemplateSet", "WorkerError"]
