"""`kudo test`."""

import asyncio
import csv
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import click

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.cli.arguments.options import (
    Command,
    global_options,
    name_option,
    namespace_option,
    not_empty,
)
from kudo_py.cli.output.text import printable, say, warn
from kudo_py.errors import KudoError
from kudo_py.testing.case import CaseResult
from kudo_py.testing.control_plane import keep_running
from kudo_py.testing.environment import start_environment
from kudo_py.testing.reports import prepare_report, write_report
from kudo_py.testing.runner import read_setup, run_suite
from kudo_py.testing.suite import Case, find_cases, load_suite

TESTS_FAILED = 1

_DIFF_COLOURS = {"-": "red", "+": "green"}


def _path_option(*flags: str, metavar: str, help: str) -> Callable[[Command], Command]:
    return click.option(*flags, metavar=metavar, callback=not_empty, help=help)


def _switch(name: str, help: str) -> Callable[[Command], Command]:
    """Declare a switch with a negative form too, so that it can override the file either way."""
    return click.option(f"--{name}/--no-{name}", default=None, help=help)


def _template_vars(_: click.Context, __: click.Parameter, given: Sequence[str]) -> Json:
    """Read NAME=VALUE as kuttl does: one with several `=` is a row of comma-separated pairs."""
    variables = {}
    for text in given:
        for pair in chain(*csv.reader(text.splitlines())) if text.count("=") > 1 else [text]:
            name, equals, value = pair.partition("=")
            if not (name and equals):
                raise click.BadParameter(f'"{pair}" is not NAME=VALUE.')
            variables[name] = kyaml.load(value, source=f"--template-var {name}")
    return variables


@click.command()
@global_options
@click.argument("test_dirs", nargs=-1, metavar="[FOLDER]...")
@_path_option(
    "--config",
    metavar="FILE",
    help="The TestSuite. The default is kudo-test.yaml or kuttl-test.yaml.",
)
@click.option(
    "--test",
    "pattern",
    metavar="PATTERN",
    callback=not_empty,
    help="Run only the cases whose names match this regular expression.",
)
@click.option(
    "--template-var",
    "template_vars",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_template_vars,
    help="Set .Vars.NAME in .gotmpl.yaml files. VALUE is YAML. Repeatable.",
)
@_path_option("--crd-dir", metavar="FOLDER", help="Install the CRDs in this folder first.")
@click.option(
    "--manifest-dir",
    "manifest_dirs",
    metavar="FOLDER",
    multiple=True,
    help="Apply the objects in this folder before the cases. Repeatable.",
)
@_switch("start-control-plane", "Test in a sandbox, which has the controller and no node.")
@_switch("start-kind", "Test in a new kind cluster.")
@_path_option("--kind-config", metavar="FILE", help="The configuration of the kind cluster.")
@name_option("--kind-context", help="The name of the kind cluster. The default is kind.")
@_path_option("--artifacts-dir", metavar="FOLDER", help="Write the report and cluster logs here.")
@click.option(
    "--report",
    "report_format",
    type=click.Choice(["JSON", "XML"], case_sensitive=False),
    help="Write a report. XML is JUnit's.",
)
@click.option(
    "--parallel",
    type=click.IntRange(min=1),
    metavar="COUNT",
    help="How many cases run at once. The default is 8.",
)
@_switch("skip-delete", "Keep what the cases made, and the cluster.")
@_switch("skip-cluster-delete", "Keep the kind cluster, or the sandbox until Ctrl-C.")
@click.option("--start-kudo", is_flag=True, hidden=True, expose_value=False)
@namespace_option(help="Run every case in this existing namespace, not in a new one each.")
@_path_option(
    "--kubeconfig",
    metavar="FILE",
    help="The kubeconfig. The default is $KUBECONFIG, or else ~/.kube/config.",
)
@click.option("--request-timeout", type=click.IntRange(min=0), default=60, hidden=True)
def test(
    config: str | None,
    pattern: str | None,
    template_vars: Json,
    kubeconfig: str | None,
    request_timeout: int,
    **fields: Any,
) -> None:
    """Run test cases in kuttl's format. Each subfolder of a FOLDER is a case.

    They run on the current cluster unless the suite or a flag starts another. Flags override
    the suite's file. The exit code is 1 if a case fails.
    """
    if "" in (*fields["test_dirs"], *fields["manifest_dirs"]):
        raise click.UsageError("A folder's name is empty.")
    flags = {name: value for name, value in fields.items() if value not in (None, ())}
    suite = load_suite(Path(config) if config else None, flags, warn)
    found = find_cases(suite, pattern, warn)
    cases = [replace(case, template_vars=template_vars) for case in found]
    setup = asyncio.run(read_setup(suite))
    report = prepare_report(suite)
    _treat_signals_as_ctrl_c()
    start = time.monotonic()
    results: list[CaseResult] = []
    try:
        with start_environment(suite, kubeconfig, say) as cluster:
            results = asyncio.run(
                run_suite(suite, setup, cases, cluster, request_timeout or None, say)
            )
            if report:
                write_report(report, results, time.monotonic() - start)
            _show_summary(results)
            if cluster.sandbox and suite.keeps_cluster:
                keep_running(cluster.sandbox, say)
    except KudoError as error:
        if report and not results:
            write_report(report, _results_of_failed_start(cases, error), time.monotonic() - start)
        raise
    if any(result.failure for result in results):
        click.get_current_context().exit(TESTS_FAILED)


def _results_of_failed_start(cases: Sequence[Case], error: KudoError) -> list[CaseResult]:
    return [
        CaseResult(case, failure="the suite could not start", detail=str(error)) for case in cases
    ]


def _show_summary(results: Sequence[CaseResult]) -> None:
    failed = [result for result in results if result.failure]
    for result in failed:
        click.secho("\n" + printable(f"{result.case.name} {result.failure}"), bold=True)
        for line in result.detail.split("\n"):
            click.secho(f"    {printable(line)}", fg=_DIFF_COLOURS.get(line[:1]))
    passed = f"{len(results) - len(failed)} passed"
    click.echo(f"\nFAIL: {len(failed)} failed, {passed}" if failed else f"\nPASS: {passed}")


def _treat_signals_as_ctrl_c() -> None:
    """Treat SIGTERM and SIGHUP as Ctrl-C, on which asyncio cancels each case and it cleans up."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for each in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(each) != signal.SIG_IGN:  # nohup
            signal.signal(each, lambda *_: signal.raise_signal(signal.SIGINT))
