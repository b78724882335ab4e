"""YAML as Kubernetes reads and writes it: text in, plain JSON data out, and back."""

from kudo_py.kyaml.construction import construct, line_in, load, load_all
from kudo_py.kyaml.emitting import dump
from kudo_py.kyaml.errors import YamlError
from kudo_py.kyaml.nodes import MAX_ALIASED_SIZE, MAX_DEPTH, Node, Scalar, compose
from kudo_py.kyaml.scalars import BooleanText, NumberText, resolve

__all__ = [
    "MAX_ALIASED_SIZE",
    "MAX_DEPTH",
    "BooleanText",
    "Node",
    "NumberText",
    "Scalar",
    "YamlError",
    "compose",
    "construct",
    "dump",
    "line_in",
    "load",
    "load_all",
    "resolve",
]
