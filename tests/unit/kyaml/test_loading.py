import copy
import json

import pytest

from kudo_py import kyaml


def load(text, **options):
    return kyaml.load(text, source="f.yaml", **options)


def refusal(text):
    with pytest.raises(kyaml.YamlError) as caught:
        kyaml.load_all(text, source="f.yaml")
    return caught.value


@pytest.mark.parametrize(
    "text",
    ["2001-12-14", "2001-12-14T21:59:43Z", "22:22", "=", "yEs", "1.2.3", "1e999", "0x", "<<"],
)
def test_these_are_strings(text):
    assert load(f"v: {text}") == {"v": text}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("1e3", 1000), ("0o17", 15), ("017", 15), ("089", 89), ("0x1F", 31), ("-0b11", -3)],
        *[("1_000", 1000), ("1.0", 1), (".5", 0.5), ("1e30", 1e30), ("9" * 30, 1e30)],
        *[("y", True), ("Yes", True), ("ON", True), ("n", False), ("off", False)],
        *[("~", None), ("", None), ("'1'", "1"), ('"no"', "no"), ("!!str 1", "1")],
        *[("!!int '1'", 1), ("!!binary aGk=", "hi")],
    ],
)
def test_scalars_have_the_types_that_kubectl_gives_them(text, value):
    loaded = load(f"v: {text}")["v"]
    assert (loaded, type(loaded)) == (value, type(value))


def test_keys_are_strings():
    assert load("{80: a, on: b, 1.5: c}") == {"80": "a", "true": "b", "1.5": "c"}


def test_a_merge_replaces_keys_above_it_and_yields_to_keys_below():
    text = "base: &b {a: 1, b: 1, c: 1}\nv: {a: 0, <<: [*b, {c: 2, d: 2}], b: 3}"
    assert load(text)["v"] == {"a": 1, "b": 3, "c": 1, "d": 2}


def test_only_an_unquoted_key_merges():
    assert load("{'<<': {a: 1}, !!merge <<: {b: 2}}") == {"<<": {"a": 1}, "b": 2}


def test_an_alias_is_a_copy():
    loaded = load("a: &x [1]\nb: *x")
    assert loaded["a"] == loaded["b"]
    assert loaded["a"] is not loaded["b"]


def test_duplicate_keys_can_be_accepted():
    assert load("a: 1\na: 2", allow_duplicates=True) == {"a": 2}


CLEAN = 'a: |\n  x\n  ---\n  y\n---\nb: "---"\n'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n---\n", "\n\ufeff---\n"),
        CLEAN.replace("\n---\n", "\n---\n\ufeff"),
        f"---\n# nothing\n---\n\n--- # here\n{CLEAN}...\n---\n",
    ],
)
def test_untidy_files_give_the_same_documents(text):
    assert kyaml.load_all(text, source="f") == [{"a": "x\n---\ny\n"}, {"b": "---"}]


def test_load_takes_one_document_at_most():
    assert load("# nothing") is None
    with pytest.raises(kyaml.YamlError, match="line 3: a second document"):
        load("a: 1\n---\nb: 2")


def test_numbers_and_booleans_can_keep_their_text():
    loaded = copy.deepcopy(load("{v: 1.10, q: '2', b: Off}", keep_spelling=True))
    assert (loaded["v"], loaded["v"].value) == ("1.10", 1.1)
    assert not isinstance(loaded["q"], kyaml.NumberText)
    assert (loaded["b"], loaded["b"].value) == ("Off", False)


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("a:\n\tb: 1", 2, "Indent with spaces"),
        ("a: 1\nb: note: this", 2, "quote it"),
        ("a: 1\nb: 'open\nc: 3\nd: 4\n", 2, "Close the quote"),
        ("a: 1\nb: [1, 2\nc: 3\n", 2, "comma or bracket"),
        ("a: 1\nb:2\nc: 3", 2, "space after the colon"),
        ("a:\n    b: 1\n  c: 2", 3, "Line it up"),
        ('a: "C:\\dir"', 1, "backslash"),
        ("a: @x", 1, "Quote"),
        ("a: 1\nb: 2\na: 3", 3, 'the key "a" is already'),
        ("1: a\n'1': b", 2, 'the key "1" is already'),
        ("a: 1\nb: .inf", 2, "infinity"),
        ("a: .nan", 1, "NaN"),
        ("a: !!python/object:os.system x", 1, "tag"),
        ("a: !!set {x}", 1, "tag"),
        ("a: !!int x", 1, "not a !!int"),
        ("a: !!binary /w==", 1, "UTF-8"),
        ("a: *nowhere", 1, "anchor"),
        ("a: &x [*x]", 1, "anchor"),
        ("a: &x 1\n---\nb: *x", 3, "anchor"),
        ("? [a]\n: 1", 1, "a key must be text"),
        ("<<: 1", 1, "merges maps"),
        ("a: 1\nb: \x00", 2, "U+0000"),
        ("a: \ud800", 1, "U+D800"),
    ],
    ids=ascii,
)
def test_an_error_gives_the_line_and_the_fix(text, line, advice):
    message = str(refusal(text))
    assert message.startswith(f"f.yaml, line {line}: ")
    assert advice in message


def test_an_error_does_not_show_the_value():
    assert "hunter2" not in str(refusal("password: hunter2: x"))


def test_depth_is_limited():
    assert load("[" * kyaml.MAX_DEPTH + "]" * kyaml.MAX_DEPTH)
    for opening in ("[", "- ", "{a: "):
        assert "deep" in refusal(opening * 200_000).problem


def test_aliases_cannot_get_around_the_depth_limit():
    chain = "".join(f"k{i + 1}: &k{i + 1} [*k{i}]\n" for i in range(200))
    assert "deep" in refusal("k0: &k0 []\n" + chain).problem


@pytest.mark.parametrize(("seed", "levels"), [("x", 12), ("x" * 100_000, 2)], ids=["many", "long"])
def test_alias_expansion_is_limited(seed, levels):
    tenfold = "".join(f"k{i + 1}: &k{i + 1} [{f'*k{i}, ' * 10}]\n" for i in range(levels))
    assert "aliases expand" in refusal(f"k0: &k0 {seed}\n{tenfold}").problem


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ((), 2),
        (("plans",), 3),
        (("plans", "steps", 1), 6),
        (("plans", "steps", 1, "tasks"), 7),
        (("plans", "steps", 1, "absent", 0), 6),
        (("plans", "steps", 9), 4),
        (("plans", "a"), 2),
    ],
)
def test_line_in_finds_a_path_or_its_nearest_ancestor(path, line):
    text = (
        "# top\nx: &x {a: 1}\nplans:\n  steps:\n  - name: a\n  - name: b\n    tasks: []\n  <<: *x"
    )
    [document] = kyaml.compose(text, source="")
    assert kyaml.line_in(document, path) == line


@pytest.mark.parametrize(
    ("text", "advice"),
    [("a: 1\nb:\u00a02\nc: 3\n", "no-break space"), ("```yaml\na: 1\n```\n", "Markdown fence")],
)
def test_what_pasting_from_a_page_leaves_is_named(text, advice):
    with pytest.raises(kyaml.YamlError, match=advice):
        kyaml.load(text, source="pasted")


@pytest.mark.parametrize(
    "text",
    ["a:\n\xa0\xa0b: 1", "a:\n \xa0b: 1", "a:\n\xa0 - b: 1", "a:\n  -\xa0b: 1", "a:\n\u202fb: 1"],
    ids=ascii,
)
def test_indentation_with_no_break_spaces_is_named(text):
    assert "line 2: this line is indented with a no-break space" in str(refusal(text))


def test_a_no_break_space_in_a_value_is_text():
    text = "a: \xa0x\nb: |\n  \xa0y: 1\n'\xa0c': 2"
    assert load(text) == {"a": "\xa0x", "b": "\xa0y: 1\n", "\xa0c": 2}


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_json_may_write_an_emoji_as_a_surrogate_pair(indent):
    data = {"😀": ["a😀🎉", "\\😀", r"\ud83d\ude00"]}
    assert load(json.dumps(data, indent=indent)) == data


def test_outside_json_a_surrogate_pair_is_not_joined():
    assert load(r"a: '\ud83d\ude00'") == {"a": r"\ud83d\ude00"}
    assert "Write the character itself" in refusal(r'a: "\ud83d\ude00"').problem
