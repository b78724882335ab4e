"""Writes rendered objects to the cluster, and deletes them, without harming data or other owners.

`prepared_object.prepare_object` turns a manifest into a `PreparedObject`, `applying.apply_object`
checks that it may be written and writes it, and `deleting.delete_object` removes it again.
"""
