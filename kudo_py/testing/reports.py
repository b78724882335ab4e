"""Writes the report for CI, as JUnit XML or as JSON, in the same shape as kuttl."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.testing.case import CaseResult
from kudo_py.testing.schema import TestSuite

_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def prepare_report(suite: TestSuite) -> Path | None:
    """Return the report's path, deleting an earlier report so that CI cannot mistake it for new."""
    if not suite.report_format:
        return None
    path = Path(suite.artifacts_dir, f"{suite.report_name}.{suite.report_format.lower()}")
    if path.is_symlink() or (path.exists() and not _is_report(path)):
        raise KudoError(
            f"{path} exists and is not a test report, so it was left alone. "
            "Choose another --artifacts-dir or `reportName`."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def write_report(path: Path, results: Sequence[CaseResult], seconds: float) -> None:
    by_folder = defaultdict(list)
    for result in results:
        by_folder[result.case.folder.parent].append(result)
    report = {
        "name": path.stem,
        **_totals(results, seconds),
        "testsuite": [_suite(folder, its) for folder, its in by_folder.items()],
    }
    if path.suffix == ".json":
        path.write_text(json.dumps(report, indent=2) + "\n")
    else:
        tree = ElementTree.ElementTree(_element("testsuites", report))
        ElementTree.indent(tree)
        tree.write(path, encoding="utf-8", xml_declaration=True)


def _suite(folder: Path, results: Sequence[CaseResult]) -> Json:
    start = min(each.started for each in results)
    seconds = max((each.started - start).total_seconds() + each.seconds for each in results)
    return {
        "name": str(folder),
        **_totals(results, seconds),
        "timestamp": start.isoformat(timespec="seconds"),
        "testcase": [_case(each) for each in results],
    }


def _case(result: CaseResult) -> Json:
    failure = {"failure": {"message": result.failure, "text": result.detail}}
    return {
        "classname": result.case.folder.absolute().parent.name,
        "name": result.case.folder.name,
        "timestamp": result.started.isoformat(timespec="seconds"),
        "time": f"{result.seconds:.3f}",
        "assertions": result.assertions,
        **(failure if result.failure else {}),
        "system-out": {"text": "\n".join(result.log)},
    }


def _totals(results: Sequence[CaseResult], seconds: float) -> Json:
    failures = sum(bool(each.failure) for each in results)
    return {"tests": len(results), "failures": failures, "time": f"{seconds:.3f}"}


def _element(tag: str, fields: Json) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    for key, value in fields.items():
        if isinstance(value, list):
            element.extend([_element(key, each) for each in value])
        elif isinstance(value, dict):
            element.append(_element(key, value))
        elif key == "text":
            element.text = _NOT_IN_XML.sub("\ufffd", value)
        else:
            element.set(key, _NOT_IN_XML.sub("\ufffd", str(value)))
    return element


def _is_report(path: Path) -> bool:
    with suppress(OSError, ValueError, TypeError, ElementTree.ParseError):
        if path.suffix == ".json":
            return {"tests", "failures", "testsuite"} <= set(json.loads(path.read_bytes()))
        return ElementTree.parse(path).getroot().tag == "testsuites"
    return False
