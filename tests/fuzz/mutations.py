"""Seeded damage to bytes, to data and to folders."""

import copy
import json
import re
from contextlib import suppress

import yaml

SYNTAX = [*" \n\t\r#'\"\\[]{},&*!|>%@`?=$~./-_:0a\0\x7f\x85\xa0\u2028\ufeff\ufdd0\ufdd1é²٣İ😀"]
SYNTAX += [": ", "- ", "\n---\n", "\n...\n", "<<: ", "&a ", "*a", "!!binary ", "!!int ", "|+\n"]
SYNTAX += ["\r\n", "{{", "}}", "{%", "%}", "${", "\\u", "\\ud800", "\\0", "../", "#\n", "[0]"]
WORDS = [
    "",
    "no",
    "null",
    "~",
    "1.10",
    "0x1F",
    "1e400",
    "1_0",
    "-0",
    ".inf",
    "<<",
    ".",
    "..",
    "a.b",
]
WORDS += ["{{ 7 }}", "{{ params }}", "\nkind: Evil\n", "\ufdd01\ufdd1", "\\1", "(a*)*b", "(", "#"]
WORDS += [
    "1h",
    "0s",
    "@daily",
    "* * * * *",
    "2Gi",
    "0000-01-01",
    "9" * 5000,
    "x" * 300,
    "#/$defs/a",
]
NUMBERS = [0, 1, -1, 2, 64, 2**31, 2**63, -(2**63) - 1, 10**400, 0.5, -0.0, 1e-320, 1e308]
# Long enough for quadratic work to pass the cap, and short enough for linear work to stay below.
_LONG = 100_000


def text(random):
    if random.random() < 0.4:
        return random.choice(WORDS)
    return "".join(random.choices(SYNTAX + WORDS[:20], k=random.randint(1, 5)))


def value(random, depth=2):
    """JSON data."""
    size = range(random.randint(0, 3))
    match random.randrange(7 if depth else 5):
        case 0:
            return random.choice([None, True, False])
        case 1:
            return random.choice(NUMBERS)
        case 5:
            return [value(random, depth - 1) for _ in size]
        case 6:
            return {text(random): value(random, depth - 1) for _ in size}
    return text(random)


def mutated_bytes(random, content):
    start = random.randint(0, len(content))
    end = start + random.choice([0, 0, 1, 4, 40])
    if random.random() < 0.3:
        start = end = content.rfind(b"\n", 0, start) + 1
    other = random.randint(0, len(content))
    unit = random.choice([random.choice(SYNTAX).encode(), content[other : other + 3] or b"a"])
    (new,) = random.choices(
        [b"", random.randbytes(1), text(random).encode(), content[other : other + 60], unit, None],
        weights=[3, 1, 6, 2, 3, 1],
    )
    if new is unit and random.random() < 0.4:
        new *= random.choice([3, 120, 2000, _LONG // len(unit)])
    return content[:start] if new is None else content[:start] + new + content[end:]


def mutated_text(random, content):
    return mutated_bytes(random, content.encode()).decode(errors="replace")


def mutated_data(random, data, schema=None):
    """With a JSON Schema, half of the changes keep to it, and so reach the checks behind it."""
    holder = [copy.deepcopy(data)]
    shapes = _Shapes(random, schema or {}, re.findall(r'"([-\w./]+)"', json.dumps(data)))
    places = list(_places(holder, {"items": schema or {}}, shapes))
    maps = [
        each for each in places if isinstance(each[0][each[1]], dict) and "properties" in each[2]
    ]
    if maps and random.random() < 0.5:
        parent, key, shape = random.choice(maps)
        name = random.choice(list(shape["properties"]))
        parent[key][name] = shapes.example(shape["properties"][name])
        return holder[0]
    parent, key, _ = random.choice(places)
    old = parent[key]
    donor, donor_key, _ = random.choice(places)
    match random.randrange(9):
        case 0 if parent is not holder:
            del parent[key]
        case 1:
            parent[key] = copy.deepcopy(donor[donor_key])
        case 2 if isinstance(parent, dict):
            parent[random.choice([shapes.word(), key.upper()])] = parent.pop(key)
        case 3 if isinstance(parent, list) and parent is not holder:
            parent += [copy.deepcopy(old)] * random.choice([1, 1, 1, 30])
        case 4:
            wrap = random.choice([lambda inner: [inner], lambda inner: {str(key): inner}])
            for _ in range(random.choice([1, 1, 1, 40, 90, 150])):
                parent[key] = wrap(parent[key])
        case 5 | 6 if isinstance(old, str):
            parent[key] = mutated_text(random, old)
        case _:
            parent[key] = value(random)
    return holder[0]


def mutated_file(random, name, content, schema=None):
    if random.random() < 0.75 and (documents := _documents(content)):
        at = random.randrange(len(documents))
        documents[at] = mutated_data(random, documents[at], schema and schema(name, documents[at]))
        if name.endswith(".json"):
            return json.dumps(documents[at], indent=1).encode()
        return yaml.dump_all(documents, Dumper=yaml.CSafeDumper, sort_keys=False).encode()
    return mutated_bytes(random, content)


def mutated_files(random, files, schema=None, favoured=()):
    """`schema` finds one by file name and document. `favoured` files get most of the damage."""
    files = dict(files)
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        weights = [len(files) if name.endswith(favoured) else 1 for name in files]
        (name,) = random.choices(list(files), weights)
        if random.random() < 0.93:
            files[name] = mutated_file(random, name, files[name], schema)
            continue
        endings = ["~", ".j2", ".star", ".tgz", " é\n", "\udcff", "/inner.yaml"]
        new = name + random.choice(endings)
        files[new] = files[name] if new.endswith(".j2") else files.pop(name)
    return files


def _documents(content):
    """None for a template, or for what earlier damage has made too large to walk."""
    with suppress(yaml.YAMLError, ValueError, TypeError, LookupError, RecursionError):
        if len(content) < 30_000 and content.count(b"[") < 300 and content.count(b"- ") < 600:
            return json.loads(json.dumps(list(yaml.load_all(content, yaml.CSafeLoader))))
    return None


def _places(parent, shape, shapes):
    """Every value below, as its parent, its key there and its schema."""
    for key in list(parent) if isinstance(parent, dict) else range(len(parent)):
        rest = shape.get("items") or shape.get("additionalProperties")
        inner = shapes.resolved(shape.get("properties", {}).get(key, rest))
        yield parent, key, inner
        if isinstance(parent[key], dict | list):
            yield from _places(parent[key], inner, shapes)


class _Shapes:
    """Makes values that fit a schema, mostly of the words that the document uses."""

    def __init__(self, random, schema, words):
        self._random = random
        self._definitions = schema.get("$defs", {})
        self._words = words or ["a"]

    def word(self):
        is_known = self._random.random() < 0.6
        return self._random.choice(self._words) if is_known else text(self._random)

    def resolved(self, shape):
        if not isinstance(shape, dict):
            return {}
        if "$ref" in shape:
            return self._definitions[shape["$ref"].rpartition("/")[2]]
        choices = [each for each in shape.get("anyOf", ()) if each.get("type") != "null"]
        return self.resolved(self._random.choice(choices)) if choices else shape

    def example(self, shape, depth=4):
        random, shape = self._random, self.resolved(shape)
        size = range(random.randint(1, 2) if depth > 0 else 0)
        if "enum" in shape:
            return random.choice(shape["enum"])
        if fields := shape.get("properties"):
            names = [*shape.get("required", ()), *(random.choice(list(fields)) for _ in size)]
            names += ["name"] if "name" in fields else []
            return {name: self.example(fields[name], depth - 1) for name in names}
        match shape.get("type"):
            case "array":
                return [self.example(shape.get("items"), depth - 1) for _ in size]
            case "object":
                inner = shape.get("additionalProperties")
                return {self.word(): self.example(inner, depth - 1) for _ in size}
            case "string":
                return self.word()
            case "boolean":
                return random.random() < 0.7
            case "integer" | "number":
                return random.choice(NUMBERS)
        return value(random)
