"""Finding a chart's calls of `lookup`, to answer them from outside helm."""

import pytest

from kudo_py.render.helm.lookups import rewrite_calls

END = ' | include "kudo.lookup" | fromToml'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{{- lookup a b c d -}}", f"{{{{- list a b c d{END} -}}}}"),
        ("{{ (lookup a (f | g) c d).x }}", f"{{{{ (list a (f | g) c d{END}).x }}}}"),
        ('{{ d | lookup ")" `}}` c| f }}', f'{{{{ d | list ")" `}}}}` c{END}| f }}}}'),
        ('lookup {{ .lookup $lookup "lookup" }} {{/* lookup }} */}} {{ a', None),
    ],
)
def test_only_calls_are_rewritten(before, after):
    assert rewrite_calls(before, ["lookup"]) == (after or before)
