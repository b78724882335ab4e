"""Creates a package from a Helm chart or a CNAB bundle."""
