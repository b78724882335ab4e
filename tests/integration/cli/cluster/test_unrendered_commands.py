"""A command that cannot be rendered with the values stops a change before it is written."""

from tests.support.samples.package import QUEUES, executing, with_task


def test_neither_install_nor_update_nor_upgrade_writes(kudo, space, package):
    edits = QUEUES, *with_task(executing("{{ item.depth }}"))
    folder, values = package(*edits), ("-p", "queues=[{size: 1}]")
    assert "depth" in kudo.error("install --instance db", folder, *values)
    assert not space.names("OperatorVersion")

    kudo("install --instance db --wait", folder)
    assert "depth" in kudo.error("update --instance db", *values)
    newer = package(*edits, ("1.0.0", "2.0.0"))
    assert "depth" in kudo.error("upgrade --instance db", newer, *values)
    assert space.get("Instance")["metadata"]["generation"] == 1
    assert len(space.names("OperatorVersion")) == 1
