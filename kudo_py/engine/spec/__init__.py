"""Turns an Instance's spec and its OperatorVersion into a validated desired state."""
