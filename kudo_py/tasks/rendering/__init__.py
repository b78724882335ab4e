"""Renders the objects of a plan's steps, with their context, patches and metadata."""
