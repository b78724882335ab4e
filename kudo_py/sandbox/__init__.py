"""A real Kubernetes control plane on loopback, with a simulated node. No root, no Docker."""

from kudo_py.sandbox.control_plane import ControlPlane
from kudo_py.sandbox.download import binaries
from kudo_py.sandbox.node import SimulatedNode
from kudo_py.sandbox.sandbox import Sandbox

__all__ = ["ControlPlane", "Sandbox", "SimulatedNode", "binaries"]
