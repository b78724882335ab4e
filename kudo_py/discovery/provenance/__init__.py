"""The route `provenance`: who changed an object's spec, when and how, without an audit log."""
