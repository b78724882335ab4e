import json

import pytest

from kudo_py.decoding import decode


@pytest.mark.parametrize(
    "text",
    [
        '{"a": [1, 2.0, 1e400, 123456789012345678901234567890, null], "a\\"[": "é😀"}',
        '["\\ud800"]',
        '["\ud800"]',
        "[" * 150 + "]" * 150,
    ],
    ids=["plain", "escaped surrogate", "raw surrogate", "deep"],
)
def test_it_reads_what_the_standard_decoder_does(text):
    assert repr(decode(text)) == repr(json.loads(text))


def test_only_what_lies_too_deep_is_dropped():
    deep = "[" * 9000 + '"]\\"]"' + "]" * 9000
    kept = "[" * 149 + "null" + "]" * 149
    assert decode(f'{{"a": {deep}, "b": [1]}}') == json.loads(f'{{"a": {kept}, "b": [1]}}')


def test_bytes_are_read_as_text_is():
    text = '["é", ' + "[" * 9000 + "]" * 9000 + "]"
    assert decode(text.encode()) == decode(text)


def test_what_is_not_json_raises_the_standard_error():
    with pytest.raises(json.JSONDecodeError):
        decode("<html>")
