"""Resolves the bases of a flavour, which `extends` another package, and merges them into one."""
