"""Kubeconfig files and the logins that they describe, read as kubectl reads them.

The `kubernetes` library still loads fixed tokens and certificates. It has no setting for the rest:
it fails on an empty file, hides a plugin's prompt, and does not check an OIDC issuer's certificate.
"""
