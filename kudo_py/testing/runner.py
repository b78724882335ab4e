"""Runs a suite on a running cluster: first its setup, then its cases in parallel."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from kudo_py.errors import KudoError
from kudo_py.kube import connect
from kudo_py.kube.kinds import CRD
from kudo_py.testing.case import CaseResult, CaseRun
from kudo_py.testing.commands import Log, Shell
from kudo_py.testing.documents import YamlDocument
from kudo_py.testing.environment import SuiteEnvironment
from kudo_py.testing.objects import ObjectClient
from kudo_py.testing.reading import read_objects
from kudo_py.testing.schema import TestSuite
from kudo_py.testing.suite import Case

_AGENT = "kudo-test"
_SETUP_NAMESPACE = "default"


async def read_setup(suite: TestSuite) -> list[YamlDocument]:
    """Return the objects to apply before the cases, CRDs first."""
    crds = await read_objects(suite.crd_dir, Path(), recursive=True) if suite.crd_dir else []
    objects = [each for each in crds if each.kind == CRD.name]
    for folder in suite.manifest_dirs:
        objects += await read_objects(folder, Path(), recursive=True)
    for document in objects:
        if document.is_about_commands:
            raise document.error_at(f"A {document.kind} belongs in a case. Move it to a step.")
    return objects


async def run_suite(
    suite: TestSuite,
    setup: Sequence[YamlDocument],
    cases: Sequence[Case],
    cluster: SuiteEnvironment,
    request_timeout: float | None,
    say: Log,
) -> list[CaseResult]:
    def log(line: str) -> None:
        say(f"setup | {line}")

    async def run(case: Case) -> CaseResult:
        async with slots:
            result = await CaseRun(case, suite, client, environment, say).run()
        say(f"--- {'FAIL' if result.failure else 'PASS'}: {case.name} ({result.seconds:.2f}s)")
        return result

    environment = cluster.variables
    slots = asyncio.Semaphore(suite.parallel)
    async with connect(str(cluster.kubeconfig), agent=_AGENT, timeout=request_timeout) as client:
        version = await client.get("/version")
        say(f"Testing on {client.credentials.server}, Kubernetes {version.get('gitVersion')}")
        objects = ObjectClient(client, _SETUP_NAMESPACE)
        for document in setup:
            log(await objects.apply(document, suite.timeout))
        with Shell(Path(), {**environment, "NAMESPACE": _SETUP_NAMESPACE}, suite.timeout) as shell:
            for command in suite.commands:
                try:
                    await shell.run(command, log)
                except KudoError as error:
                    raise KudoError(f"A command of the suite failed: {error}") from None
            try:
                async with asyncio.TaskGroup() as group:
                    runs = [group.create_task(run(case)) for case in cases]
            except* BrokenPipeError as closed:
                raise closed.exceptions[0] from None
    return [each.result() for each in runs]
