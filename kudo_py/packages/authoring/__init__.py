"""Creates, edits and packs a package's folder."""
