"""A package, a chart or a bundle is read, or is refused with an error that names its file."""

import asyncio
import gzip
import io
import os
import tarfile
from functools import cache

from kudo_py.errors import KudoError
from kudo_py.packages.files.archive import pack
from kudo_py.packages.files.chart import read_chart
from kudo_py.packages.files.findings import PackageError
from kudo_py.packages.flavours.bases import resolve_bases
from kudo_py.packages.importers.cnab.bundle import Bundle
from kudo_py.packages.importers.cnab.conversion import import_bundle
from kudo_py.packages.importers.helm.conversion import import_chart
from kudo_py.packages.importers.writing import write_package
from kudo_py.packages.loading.schema import OperatorFile, ParamsFile
from kudo_py.packages.package import load_package
from kudo_py.packages.sources.resolver import PackageResolver, open_folder
from kudo_py.packages.verify import PARAM_CHECKS, verify
from kudo_py.render import Renderer
from kudo_py.render.helm.files import ChartError, encode_chart
from kudo_py.render.helm.schemas import self_contained
from tests.fuzz.mutations import mutated_bytes, mutated_file, mutated_files, text
from tests.fuzz.samples import JSON_SCHEMA, files_in, found, schema_of, write
from tests.support.paths import REPOSITORY
from tests.support.samples import package

_MAIN_FILES = ("operator.yaml", "params.yaml")
_SAMPLE = {name: content.encode() for name, content in package.FILES.items()}
_SMALL = [_SAMPLE, *map(files_in, found("tests/e2e/packages/web", "operators/valkey/2.0.0"))]
_LARGE = [files_in(each) for each in found("operators/*/2.0.0")]
_CHARTS = [files_in(each) for each in found("tests/charts/*", "examples/helm/*/chart")]
_BUNDLE = (REPOSITORY / "tests/e2e/packages/greeter/bundle.json").read_bytes()


def folders(random, scratch):
    files = random.choice(_LARGE if random.random() < 0.1 else _SMALL)
    files = mutated_files(random, files, _schema, _MAIN_FILES)
    return _verified(write(scratch / "package", files), scratch)


def flavours(random, scratch):
    files = files_in(REPOSITORY / "examples/flavours")
    write(scratch, mutated_files(random, files, _schema, _MAIN_FILES))
    return _verified(scratch / "company", scratch)


def archives(random, scratch):
    path = scratch / "package.tgz"
    if random.random() < 0.7:
        path.write_bytes(_damaged_archive(random, _SAMPLE))
        return "loaded" if _loaded(path, scratch) else "refused"
    files = mutated_files(random, _SAMPLE, _schema, _MAIN_FILES)
    path.write_bytes(pack(files))
    packed, plain = _loaded(path, scratch), _loaded(write(scratch / "package", files), scratch)
    assert packed == plain, "an archive and its folder differ"
    return "loaded" if packed else "refused"


def charts(random, scratch):
    """As `kudo package import helm` reads one. helm itself is not run."""
    files, path = random.choice(_CHARTS), scratch / "chart"
    if random.random() < 0.2:
        inside = {f"chart/{name}": content for name, content in files.items()}
        path.write_bytes(_damaged_archive(random, inside))
    else:
        favoured = ("Chart.yaml", "values.yaml", "values.schema.json", ".helmignore")
        write(path, mutated_files(random, files, _schema, favoured))
    try:
        chart = read_chart(path, within=path)
        encode_chart(chart)
        self_contained(chart)
        package = import_chart(chart, path.read_bytes() if path.is_file() else None)
    except ChartError:  # The command puts the chart's name before it.
        return "refused"
    write_package(scratch / "out", package.files)
    return "imported"


def bundles(random, scratch):
    path, content = scratch / "bundle.json", _BUNDLE
    for _ in range(random.choice([1, 1, 2, 4])):
        content = mutated_file(random, path.name, content, _schema)
    path.write_bytes(content)
    try:
        package = import_bundle(path)
    except PackageError as error:
        assert {each.file for each in error.findings} == {path}
        return "refused"
    write_package(scratch / "out", package.files)
    return "imported"


def _schema(name, document):
    if name.endswith("values.schema.json"):
        return JSON_SCHEMA | {"$defs": {"JsonSchema": JSON_SCHEMA}}
    models = {"operator.yaml": OperatorFile, "params.yaml": ParamsFile, "bundle.json": Bundle}
    model = models.get(name.rpartition("/")[2])
    return model and schema_of(model)


def _damaged_archive(random, files):
    """In its compression, in its headers, or in an entry whose header is sound."""
    if (layer := random.randrange(4)) == 0:
        return mutated_bytes(random, pack(files))
    plain, odd = io.BytesIO(), random.choice(list(files))
    with tarfile.open(fileobj=plain, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            if layer > 1 and name == odd:
                _damage_entry(random, entry)
            tar.addfile(entry, io.BytesIO(content))
    damaged = mutated_bytes(random, plain.getvalue()) if layer == 1 else plain.getvalue()
    return gzip.compress(damaged, 1, mtime=0)


def _damage_entry(random, entry):
    match random.randrange(3):
        case 0:
            entry.name = mutated_bytes(random, entry.name.encode()).decode(errors="surrogateescape")
        case 1:
            entry.type = random.choice([*tarfile.SUPPORTED_TYPES, b"x", b"g"])
        case 2:
            key = random.choice(["path", "size", "mtime", "GNU.sparse.size", "GNU.sparse.map"])
            number = random.choice(["-1", "-512", "-1536", "0", "9" * 12, "9" * 30])
            entry.pax_headers = {key: random.choice([text(random), number])}


class _LocalSources:
    """Finds a base among the bundled operators or in the case's folder, and nowhere else."""

    def __init__(self, scratch):
        self._scratch = scratch

    async def open(self, reference, versions, parent):
        path = os.path.normpath(parent.root / reference)
        if ":" in reference or not path.startswith(str(self._scratch)):
            raise KudoError("It is outside the case.")
        return await PackageResolver(self._scratch / "home").open(reference, versions, parent)


@cache
def _rendering():
    """One for all the cases of a child. Its worker has caps of its own, and ends with the child."""
    return asyncio.Runner(), Renderer(cpu_seconds=2)


def _loaded(path, scratch):
    """The OperatorVersion, or None for a package that is refused."""
    runner, _ = _rendering()
    try:
        folder = runner.run(resolve_bases(open_folder(path), _LocalSources(scratch)))
        return load_package(folder).operator_version.manifest()
    except PackageError as error:
        _assert_located(error.findings, scratch)
    except KudoError as error:
        assert str(path) in str(error), error
    return None


def _verified(path, scratch):
    runner, renderer = _rendering()
    try:
        folder = open_folder(path)
    except KudoError as error:
        assert str(path) in str(error), error
        return "refused"
    report = runner.run(verify(folder, renderer, PARAM_CHECKS, _LocalSources(scratch)))
    _assert_located([*report.errors, *report.warnings], scratch)
    if report.valid:
        assert _loaded(path, scratch), "it is valid, and does not load"
    return "valid" if report.valid else "refused"


def _assert_located(findings, scratch):
    for finding in findings:
        assert any(map(finding.file.is_relative_to, (scratch, REPOSITORY / "operators"))), finding
        assert finding.message
