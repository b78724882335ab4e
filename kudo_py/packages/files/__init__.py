"""Reads and writes a package's files, in a folder or an archive, and reports mistakes by line."""
