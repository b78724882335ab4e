"""What `kudo diff` shows for a task kind that previews itself by running."""

import hashlib

from kudo_py import kyaml
from kudo_py.engine.base.outcome import Done
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.kube.kinds import CONFIG_MAP
from kudo_py.tasks.protocol import TaskKind, applies_nothing, preview_by_running
from kudo_py.tasks.registry import KINDS
from tests.support.cli import diff
from tests.support.manifests import instance, operator_version, plan, resource

PASSWORD = {"name": "password", "secret": True, "default": "hunter2hunter2"}


async def write_note(task, ctx):
    spec = await ctx.step.render_spec(task)
    await ctx.cluster.patch(CONFIG_MAP, "notes", {"data": {task.name: spec["stdin"]}})
    return Done()


NOTE = TaskKind(
    name="Note",
    fields={"stdin": FieldType.JINJA},
    example={"stdin": "text"},
    check=lambda task, parsed_version: (),
    applies=applies_nothing,
    has_effects=True,
    run=write_note,
    preview=preview_by_running,
)


def test_its_writes_are_shown_unless_they_depend_on_a_secret(kudo, space, tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, NOTE.name, NOTE)  # The command runs in this process.
    texts = {"plain": "for {{ name }}", "hashed": "{{ params.password | sha256 }}"}
    tasks = [{"name": name, "kind": "Note", "spec": {"stdin": texts[name]}} for name in texts]
    version = operator_version({}, {"deploy": plan(*texts)}, [PASSWORD], tasks)
    file = tmp_path / "db.yaml"
    file.write_text("---\n".join(map(kyaml.dump, (version, instance()))))
    space.apply(resource("ConfigMap", "notes", "v1"))

    shown = diff(kudo, "", "-f", file)
    assert shown.count("change: ConfigMap notes") == 2
    assert "plain: for db" in shown
    assert hashlib.sha256(PASSWORD["default"].encode()).hexdigest() not in shown
    assert "data" not in space.get("ConfigMap", "notes")
