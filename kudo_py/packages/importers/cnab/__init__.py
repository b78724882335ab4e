"""Creates a package from the bundle.json of a CNAB bundle (CNAB Core 1.x)."""
