"""What a large secret value costs the redactor, and that it is hidden as well as a small one."""

import base64
import json
import random
import string
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from urllib.parse import quote

import pytest

from kudo_py.engine.base.limits import MAX_PARAMETER_BYTES
from kudo_py.engine.secrets.redaction import Redactor

SIZE = 300 * 1024


def words(length, count):
    generator = random.Random(length)
    return ["".join(generator.choices(string.ascii_letters + "/'", k=length)) for _ in range(count)]


@pytest.fixture(scope="module")
def peak_bytes():
    """Measures in a process of its own, since tracemalloc also counts other tests' threads."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield lambda value: pool.submit(measure, value).result()


def measure(value):
    tracemalloc.start()
    try:
        redactor = Redactor()
        redactor.add([value])
        redactor.redact('Waiting for Deployment "web": 0 of 1 replicas are available.')
        redactor.holds_secret("db-primary")
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("length", "times"), [(SIZE, 4), (64, 8), (12, 20), (4, 40)])
@pytest.mark.parametrize("shape", ["\n".join, list])
def test_memory_is_a_small_multiple_of_the_size(peak_bytes, shape, length, times):
    """Python itself spends 60 bytes on a string, however short."""
    assert peak_bytes(shape(words(length, SIZE // length))[:SIZE]) < times * SIZE


def test_a_value_over_the_limit_costs_nothing(peak_bytes):
    assert peak_bytes("X" * (MAX_PARAMETER_BYTES + 1)) < 10_000


@pytest.mark.parametrize("shape", ["\n".join, list])
def test_every_part_is_hidden_however_many_messages_there_are(shape):
    long, short = words(40, 2000), words(5, 2000)
    redactor = Redactor([shape(long + short)])
    for line, word in zip(long[::50], short[::50], strict=True):
        encoded = base64.b64encode(f"{line}\n".encode()).decode()
        for text in (line[3:11].upper(), word, quote(line), json.dumps(word)[1:-1], encoded):
            assert redactor.redact(f"1: ({text}).") == "1: ([redacted])."
        assert redactor.redact("0 of 12345678") == "0 of 12345678"
        assert redactor.holds_secret(f"1-{line}")
        assert redactor.holds_secret(f"1-{word}")


def test_a_value_is_found_anywhere_in_a_long_log():
    for start in range(64 * 1024 - 9, 64 * 1024 + 2):
        assert Redactor(["hunter22"]).redact("." * start + "hunter22")[start:] == "[redacted]"
