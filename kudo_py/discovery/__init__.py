"""Queries about any custom resource: its manual, the objects it created, and its spec history.

Each route is a function of a `Reader` and a `RouteQuery`. The server and the CLI both call them.
"""
