"""The small parsers: each gives a value that means what was written, or its own refusal."""

import json
from datetime import UTC, datetime, timedelta

from kudo_py import kyaml
from kudo_py.durations import parse_duration
from kudo_py.engine.base import times
from kudo_py.engine.spec.declarations import cron
from kudo_py.errors import KudoError
from kudo_py.packages.sources.oci.address import Address
from kudo_py.packages.versions import parse_version
from kudo_py.render.errors import UsageError
from kudo_py.render.jinja import quantities
from tests.fuzz import mutations
from tests.fuzz.samples import found

_DOCUMENTS = found("operators/*/tests/*/*.yaml", "operators/*/*/params.yaml", "examples/*/*.yaml")
_NOW = datetime(2026, 3, 28, 23, 30, tzinfo=UTC)


def yaml_texts(random, scratch):
    content = random.choice(_DOCUMENTS).read_bytes()
    for _ in range(random.randint(1, 3)):
        content = mutations.mutated_file(random, "case.yaml", content)
    (scratch / "case.yaml").write_bytes(content)
    try:
        documents = kyaml.load_all(content.decode(errors="surrogateescape"), source="case.yaml")
    except kyaml.YamlError as error:
        assert error.source == "case.yaml" and error.line > 0
        return "refused"
    for data in documents:
        again = kyaml.load(kyaml.dump(data), source="the dump")
        assert json.dumps(again, sort_keys=True) == json.dumps(data, sort_keys=True)
    return "read"


def durations(random, scratch):
    text = _near(random, scratch, ["90s", "1h30m", "1.5h", "250ms", ".5us", "87600h"])
    if (length := parse_duration(text)) is None:
        return "refused"
    assert timedelta(0) < length <= timedelta(days=3650)
    assert times.parse_time(times.deadline_after(text, _NOW)) >= _NOW
    return "read"


def amounts(random, scratch):
    text = _near(random, scratch, ["2", "500m", "1.5G", "512Mi", "1e3", "-.5Ki", "9E", "1e99"])
    try:
        number = quantities.parse(text)
    except UsageError:
        return "refused"
    if abs(number) < 10**30:
        again = quantities.parse(quantities.shortest(number))
        assert abs(again - number) <= max(abs(number), 1) / 1000
    return "read"


def cron_lines(random, scratch):
    lines = ["0 3 * * *", "*/5 1-4 ? JAN,jul mon-fri", "@weekly", "0 0 29 2 *", "30 2 L * 5L"]
    line = _near(random, scratch, [*lines, "0 0 * * 1#5", "0 0 LW * *"])
    if cron.line_problem(line):
        return "refused"
    zone = random.choice(["", "Europe/Berlin", "Australia/Lord_Howe"])
    assert _NOW < (first := cron.next_after(line, zone, _NOW)) < cron.next_after(line, zone, first)
    return "read"


def references(random, scratch):
    forms = ["oci://r.example:5000/a/b-c:1.0.0_x", f"oci://[::1]/a__b@sha256:{'0' * 64}"]
    try:
        address = Address.parse(_near(random, scratch, forms))
    except KudoError:
        return "refused"
    assert Address.parse(str(address)) == address
    return "read"


def versions(random, scratch):
    text = _near(random, scratch, ["1.2.3", "v1.13", "22.04", "1.0.0-rc.1+build.05"])
    if (version := parse_version(text)) is None:
        return "refused"
    assert parse_version(str(version)) == version
    return "read"


def _near(random, scratch, examples):
    text = random.choice(examples)
    for _ in range(random.randint(1, 2)):
        if random.random() < 0.5:
            text = mutations.mutated_text(random, text)
        else:
            at, donor = random.randint(0, len(text)), random.choice([*examples, "0123456789"])
            text = text[:at] + random.choice(donor) + text[at + random.randint(0, 1) :]
    (scratch / "case.txt").write_bytes(text.encode())
    return text
