"""A suite and its steps are read, or are refused with an error that names the file. None is run."""

import asyncio
import os
from contextlib import suppress
from unittest.mock import patch

from kudo_py.errors import KudoError
from kudo_py.sandbox.scripts.resource import CommandScript
from kudo_py.testing import schema, steps
from kudo_py.testing.commands import command_arguments
from kudo_py.testing.reading import read_objects
from kudo_py.testing.suite import load_suite
from tests.fuzz.mutations import mutated_file, mutated_files
from tests.fuzz.samples import files_in, found, schema_of, write

_CASES = [files_in(each) for each in found("operators/*/tests/*") if each.is_dir()]
_SUITES = [each.read_bytes() for each in found("operators/*/kudo-test.yaml")]
_KINDS = (schema.TestStep, schema.TestAssert, schema.TestSuite, CommandScript)
_MODELS = {each.__name__: each for each in _KINDS}
_ENVIRONMENT = {"NAMESPACE": "test"}


def cases(random, scratch):
    folder = write(scratch / "case", mutated_files(random, random.choice(_CASES), _schema))

    async def read_nearby(reference, start, **options):
        if ":" in reference or not os.path.normpath(start / reference).startswith(str(scratch)):
            raise KudoError("It is outside the case.")
        return await read_objects(reference, start, **options)

    try:
        with patch.object(steps, "read_objects", read_nearby):
            loaded = asyncio.run(steps.load_steps(folder, _ENVIRONMENT, _naming(folder)))
    except KudoError as error:
        _naming(folder)(str(error))
        return "refused"
    for step in loaded:
        assert step.name
        for command in (*step.actions.commands, *step.checks.commands):
            with suppress(KudoError):
                assert command_arguments(command, _ENVIRONMENT)
    return "read"


def suites(random, scratch):
    path, content = scratch / "kudo-test.yaml", random.choice(_SUITES)
    for _ in range(random.randint(1, 3)):
        content = mutated_file(random, path.name, content, _schema)
    path.write_bytes(content)
    try:
        suite = load_suite(path, {}, _naming(path))
    except KudoError as error:
        _naming(path)(str(error))
        return "refused"
    assert suite.test_dirs and suite.timeout > 0 and suite.parallel > 0
    return "read"


def _schema(name, document):
    model = isinstance(document, dict) and _MODELS.get(str(document.get("kind")))
    return schema_of(model) if model else None


def _naming(path):
    def check(message):
        assert str(path) in message, message

    return check
