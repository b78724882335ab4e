"""What runs around every template. `missing` and `MAX_DEPTH` come from interpreter.py."""

def read(owner, spelling, dotted, key):
    """`owner.key`, or `owner["key"]`."""
    kind = type(owner)
    if kind == "dict" and key in owner:
        return owner[key]
    if (dotted or kind == "struct") and hasattr(owner, key):
        return getattr(owner, key)
    keys = [str(each) for each in owner] if kind == "dict" else dir(owner)
    return missing(spelling, kind, keys, key)

def plain(value, path = "", depth = 0):
    """A result as JSON data. On its way to Python, infinity would become None unnoticed."""
    kind = type(value)
    if kind in ("string", "int", "bool", "NoneType"):
        return value
    if kind == "float":
        return value if value - value == 0 else _refuse("an infinite number or NaN", path)
    if depth >= MAX_DEPTH:
        fail("what main returns holds itself, or nests more than %d deep." % MAX_DEPTH)
    if kind in ("list", "tuple", "range"):
        return [plain(each, "%s[%d]" % (path, at), depth + 1) for at, each in enumerate(value)]
    if kind == "struct":
        value = {key: getattr(value, key) for key in dir(value)}
    elif kind != "dict":
        _refuse("a " + kind, path)
    for key in value:
        if type(key) not in ("string", "int"):
            _refuse("a key of type " + type(key), path)
    return {key: plain(each, "%s.%s" % (path, key), depth + 1) for key, each in value.items()}

def _refuse(what, path):
    where = " at " + path.removeprefix(".") if path else ""
    fail("main returns %s%s, which Kubernetes cannot hold." % (what, where))
