"""Creates a package from a Helm chart, or from a release that Helm has stored."""
