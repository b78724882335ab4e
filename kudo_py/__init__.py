"""A universal Kubernetes operator. Its interface is the `kudo` command, the CRDs and `__all__`."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["KudoError", "Package", "Report", "load_package", "render_package", "verify_package"]

if TYPE_CHECKING:
    from kudo_py.library import (
        KudoError,
        Package,
        Report,
        load_package,
        render_package,
        verify_package,
    )
else:
    # On first use, since every command and every worker imports this file.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("kudo_py.library"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
