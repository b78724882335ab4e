"""What to write here in place of Helm's and Ansible's names."""

_QUOTE = (
    'quoting is not needed: a string stays a string. To make text of a number, write "{{ value }}".'
)
_MERGE = (
    'to merge maps, write dict(first, **second), or "<<: {{ second }}" in YAML. '
    "To merge a parameter with its default, declare it with `merge: true`."
)
_RANDOM = (
    "a template must give the same objects every time. "
    "For a password, declare a parameter with `generate: true`."
)
_INCLUDE = (
    'write {% include "file" %}, or put a macro in a file that `imports` names, and call that.'
)
_LOOKUP = "templates cannot read the cluster. A Get task can, into an output."


def _spelt(ours: dict[str, str]) -> dict[str, str]:
    return {
        name: f"there is no {name}. Write {text}."
        for names, text in ours.items()
        for name in names.split()
    }


FILTERS = {
    "quote": _QUOTE,
    "squote": _QUOTE,
    "nindent": "nindent is not needed: a value arrives whole, and a list or a map needs no "
    'to_yaml. Write "key: {{ value }}". In a block scalar, or for a macro, use indent().',
    "toYaml": 'toYaml is not needed: write "key: {{ value }}". For YAML as text, use to_yaml.',
    "safe": "safe is not needed: nothing is escaped. To read text as YAML, use from_yaml.",
    "random": "there is no random: a template must give the same objects every time.",
    "required": 'there is no required: declare the parameter as required, or call fail("why").',
    "mandatory": 'there is no mandatory: declare the parameter as required, or call fail("why").',
    "trunc": "there is no trunc. For a name use short_name; for other text, value[:63].",
    "bool": 'there is no bool: declare the parameter with "type: boolean".',
    **{name: f"there is no {name}: {_MERGE}" for name in ("combine", "merge", "mergeOverwrite")},
    **{name: f"there is no {name}: {_RANDOM}" for name in ("randAlphaNum", "uuidv4", "shuffle")},
    **_spelt(
        {
            "to_nice_yaml": "value | to_yaml",
            "toJson": "value | to_json",
            "to_nice_json toPrettyJson": "value | to_json(2)",
            "fromYaml": "text | from_yaml",
            "fromJson": "text | from_json",
            "toString": "value | string",
            "sha256sum hash checksum": "text | sha256",
            "printf": '"%s-%s" | format(a, b), or a ~ "-" ~ b',
            "ternary": "a if condition else b",
            "dict2items": "map | items",
            "items2dict": "dict(pairs)",
            "hasKey": '"key" in map',
            "contains": '"part" in text',
            "split splitList": 'text.split(",")',
            "trimSuffix": 'text.removesuffix("-")',
            "trimPrefix": 'text.removeprefix("-")',
            "len": "value | length",
            "union": "(first + second) | unique | list",
            "difference": 'first | reject("in", second) | list',
            "intersect": 'first | select("in", second) | list',
            "flatten": "lists | sum(start=[])",
            "semver": "version | parse_version",
            "semverCompare version_compare": 'version | version_matches(">=1.2")',
            "regexMatch": "text | regex_match(pattern)",
            "regexFind regex_search": "text | regex_find(pattern)",
            "regexReplaceAll": "text | regex_replace(pattern, new)",
            "human_to_bytes": "quantity | from_quantity",
        }
    ),
}
TESTS = _spelt(
    {
        "version version_compare": 'version is version_matches(">=1.2")',
        "match search regex": "text is regex_match(pattern)",
    }
)
FUNCTIONS = {
    **{name: f"there is no {name}: {_INCLUDE}" for name in ("include", "template", "tpl")},
    **{name: f"there is no {name}: {_LOOKUP}" for name in ("lookup", "query")},
    "define": "there is no define. Write {% macro name() %} ... {% endmacro %}.",
}
VARIABLES = {
    "Values": "params",
    "Params": "params",
    "vars": "params",
    "Pipes": "pipes",
    "Name": "name",
    "Namespace": "namespace",
    "Release": "name",
    "Release.Name": "name",
    "Release.Namespace": "namespace",
    "Release.Revision": "run",
    "Release.IsInstall": "previous is none",
    "Release.IsUpgrade": "previous is not none",
    "Chart": "operator",
    "Chart.Name": "operator.name",
    "Chart.Version": "operator.version",
    "Chart.AppVersion": "operator.app_version",
    "OperatorName": "operator.name",
    "OperatorVersion": "operator.version",
    "AppVersion": "operator.app_version",
    "PlanName": "plan",
    "PhaseName": "phase",
    "StepName": "step",
    "inventory_hostname": "item",
}
