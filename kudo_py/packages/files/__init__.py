"""Reads and writes files in a folder, in an archive or at a URL, and reports errors by line."""
