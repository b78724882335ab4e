"""How to use a kind: the routes `man`, `explain`, `functions` and `configurables`."""

from kudo_py.discovery.manuals.explanation import explain
from kudo_py.discovery.manuals.page import configurables, functions, man

__all__ = ["configurables", "explain", "functions", "man"]
