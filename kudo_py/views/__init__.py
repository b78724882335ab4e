"""What a user interface shows of an Instance, as plain frozen data.

Each function takes resources that the caller has read, and does no I/O. The CLI formats the
results for a terminal, and any other interface can format the same ones.
"""
