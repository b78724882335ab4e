"""Answers about any custom resource: how to use it, what it made, and what was done to it.

Each route is a function of a `Reader` and a `Question`, which the server and the CLI both call.
"""
