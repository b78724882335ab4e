"""A real Kubernetes control plane on loopback, with a simulated node. No root, no Docker."""

from kudo_py.sandbox.control_plane import ControlPlane
from kudo_py.sandbox.download import binaries

__all__ = ["ControlPlane", "binaries"]
