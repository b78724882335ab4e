"""The models of TestSuite, TestStep and TestAssert. Every other document is a cluster object."""

from typing import Any

from pydantic import Field

from kudo_py.api.base import Model, Reference

GROUPS = ("kuttl.dev", "kudo.dev")


class ShellCommand(Model):
    command: str = ""
    script: str = ""
    namespaced: bool = False
    ignore_failure: bool = False
    background: bool = False
    timeout: int = 0
    skip_log_output: bool = False


class Deletion(Reference):
    labels: dict[str, str] = {}


class Collector(Model):
    type: str = ""
    pod: str = ""
    selector: str = ""
    container: str = ""
    namespace: str = ""
    tail: int = 0
    command: str = ""

    @property
    def subject(self) -> str:
        return self.type.lower() or ("command" if self.command else "pod")


class KuttlSettings(Model):
    """The fields that the three kinds share."""

    api_version: str = ""
    kind: str = ""
    metadata: dict[str, Any] = {}
    commands: tuple[ShellCommand, ...] = ()


class TestStep(KuttlSettings):
    delete: tuple[Deletion, ...] = ()
    apply: tuple[str, ...] = ()
    asserts: tuple[str, ...] = Field((), alias="assert")
    error: tuple[str, ...] = ()
    index: int = 0
    unit_test: bool = False


class TestAssert(KuttlSettings):
    timeout: int = 0
    collectors: tuple[Collector, ...] = ()


class TestSuite(KuttlSettings):
    test_dirs: tuple[str, ...] = ()
    crd_dir: str = ""
    manifest_dirs: tuple[str, ...] = ()
    timeout: int = 0
    parallel: int = 0
    namespace: str = ""
    skip_delete: bool = False
    skip_cluster_delete: bool = False
    start_control_plane: bool = False
    simulate_node: bool = False
    control_plane_args: tuple[str, ...] = ()
    attach_control_plane_output: bool = False
    start_kind: bool = Field(False, alias="startKIND")
    start_kudo: bool = Field(False, alias="startKUDO")
    kind_config: str = ""
    kind_context: str = ""
    kind_node_cache: bool = False
    kind_containers: tuple[str, ...] = ()
    artifacts_dir: str = ""
    report_format: str = ""
    report_name: str = ""
    suppress: tuple[str, ...] = ()

    @property
    def keeps_cluster(self) -> bool:
        return self.skip_cluster_delete or self.skip_delete
