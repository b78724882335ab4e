"""starlark-rust, set up for manifests."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

import starlark

from kudo_py import kyaml
from kudo_py.errors import suggest
from kudo_py.render.errors import RenderError
from kudo_py.render.jinja.filters import FILTERS
from kudo_py.render.jinja.snippets import VERSIONS
from kudo_py.render.starlark import diagnosis
from kudo_py.render.starlark.source import READER, SUFFIX, StarlarkFile

_DIALECT = starlark.Dialect.standard()
_DIALECT.enable_keyword_only_arguments = True
_DIALECT.enable_load_reexport = False
_GLOBALS = starlark.Globals.extended_by([starlark.LibraryExtension.StructType])
_OPTIONS = starlark.EvalOptions(max_callstack_size=2 * kyaml.MAX_DEPTH)

_PRELUDE = "<prelude>"
_OPENING = f'load("{_PRELUDE}", {READER} = "read")'
_RUNNER = f"""
load("{_PRELUDE}", "plain")
load("<template>", "main")

def run(ctx):
    return plain(main(ctx))
"""


class Interpreter:
    """Runs a package's files. Each top level runs once and is frozen, so renderings share it."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files
        self._sources: dict[str, StarlarkFile] = {}
        self._modules: dict[str, starlark.FrozenModule] = {}

    def source(self, name: str) -> StarlarkFile:
        if name not in self._sources:
            text = self._files[name].replace("\r\n", "\n")
            with self._diagnosed(name):
                starlark.parse(name, text, _DIALECT)
            self._sources[name] = StarlarkFile(name, text)
        return self._sources[name]

    def module(self, name: str, loading: tuple[str, ...] = ()) -> starlark.FrozenModule:
        """Load a file and what it loads. `loading` are the files that wait for this one."""
        if name not in self._modules:
            source, chain = self.source(name), (*loading, name)
            for file, line in source.loads:
                self._require_loadable(file, line, chain)
                self.module(file, chain)
            module = starlark.Module()
            for each in FILTERS.items():
                module.add_callable(*each)
            with self._diagnosed(name):
                _execute(module, "<opening>", _OPENING, {_PRELUDE: _prelude()})
                _execute(module, name, source.with_checked_reads(), self._modules)
                self._modules[name] = module.freeze()
        return self._modules[name]

    def run(self, name: str, context: dict[str, Any]) -> Any:
        """Call the file's `main`, and return its result."""
        loadable = {"<template>": self.module(name), _PRELUDE: _prelude()}
        runner = starlark.Module()
        with self._diagnosed(name):
            _execute(runner, "<runner>", _RUNNER, loadable)
            return runner.freeze().call_with(_OPTIONS, "run", context).value

    def _require_loadable(self, file: str, line: int, chain: tuple[str, ...]) -> None:
        if file in chain:
            cycle = [*chain[chain.index(file) :], file]
            raise RenderError(
                file,
                dict(self.source(file).loads)[cycle[1]],
                f"this load leads back here: {' loads '.join(cycle)}. "
                "Move what the files share to one that loads none of them.",
            )
        if file in VERSIONS:
            raise RenderError(chain[-1], line, "the snippet library is for Jinja templates only.")
        if file not in self._files:
            others = (each for each in self._files if each.endswith(SUFFIX) and each != chain[-1])
            problem = f'there is no template "{file}". {suggest(file, others)}'
            raise RenderError(chain[-1], line, problem)
        if not file.endswith(SUFFIX):
            problem = f'"{file}" is not Starlark. Only a file that ends in {SUFFIX} can be loaded.'
            raise RenderError(chain[-1], line, problem)

    @contextmanager
    def _diagnosed(self, name: str) -> Iterator[None]:
        try:
            with _silenced():
                yield
        except starlark.StarlarkError as error:
            source = self._sources.get(name)
            raise diagnosis.diagnose(str(error), name, source, self._files) from None
        except BaseException as error:
            if type(error).__name__ != "PanicException":  # It cannot be imported.
                raise
            raise RenderError(name, None, diagnosis.describe_panic(str(error))) from None


def _execute(
    module: starlark.Module, name: str, text: str, loadable: Mapping[str, starlark.FrozenModule]
) -> None:
    # The value of the last statement is handed to Python, which fails for a function.
    tree = starlark.parse(name, f"{text}\nNone\n", _DIALECT)
    loader = starlark.FileLoader(loadable.__getitem__)
    starlark.eval_with(_OPTIONS, module, tree, _GLOBALS, loader)


@cache
def _prelude() -> starlark.FrozenModule:
    module = starlark.Module()
    module["MAX_DEPTH"] = kyaml.MAX_DEPTH
    module.add_callable("missing", diagnosis.missing)
    _execute(module, _PRELUDE, package_files(__package__).joinpath("prelude.star").read_text(), {})
    return module.freeze()


@contextmanager
def _silenced() -> Iterator[None]:
    """Discard stderr.

    Rust reports a lack of memory there, into the controller's log or a terminal.
    """
    with os.fdopen(os.dup(2), "wb") as original, Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
