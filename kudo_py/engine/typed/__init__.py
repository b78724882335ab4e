"""Typed kinds: a CRD made from an operator's parameters, whose objects each own an Instance."""
