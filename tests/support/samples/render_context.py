"""The context in which the tests render templates."""

from kudo_py.render import Context

CONTEXT = Context("db", "prod", {}, None, "postgres", "1.2.0", "17", "deploy", "main", "first", 4)
