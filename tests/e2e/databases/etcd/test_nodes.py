from contextlib import contextmanager

import pytest


@pytest.mark.long
def test_a_drain_costs_nothing_a_lost_node_one_member_and_a_lost_quorum_a_rebuild(
    controller, nodes, db
):
    space = db.space
    db.install()
    members, claims = db.members(), db.claims()
    member_on = {db.node_of(f"db-{member}-0"): member for member in range(3)}
    safe = controller.leader()["spec"]["nodeName"]
    first, second = member_on.keys() - {safe}
    lost, survivor = member_on[first], member_on[safe]

    with db.writing_keys(node=safe, read_from=survivor) as goes_on:
        with nodes.drained(first):
            assert space.wait_message("Not every member").condition("Ready").status == "False"
            evict = ("drain", safe, f"--pod-selector=app=etcd,member={survivor}", "--timeout=1s")
            refused = space.kubectl(
                *evict, "--delete-emptydir-data", "--dry-run=server", check=False
            )
            assert "disruption budget" in refused.stderr
            goes_on()
        space.wait_ready()
        assert (db.members(), db.claims()) == (members, claims)

        db.replace_members_after("10s")
        with cordoned(space, safe), nodes.switched_off(first):
            space.wait_status(lambda status: status.run.plan == "recovery")
            goes_on()
            db.wait_settled()
            assert changed(members, db.members()) == {f"m{lost}"}
            assert changed(claims, db.claims()) == {f"data-db-{lost}-0"}

    # The new member has had to share a node.
    assert db.node_of(f"db-{lost}-0") == second
    keys = db.keys(survivor)
    with nodes.switched_off(second):
        space.wait_message("The quorum is lost")
        nodes.wait_lost(second)
        db.run("snapshot")
        db.run("rebuild", ["approve"])
        db.wait_settled()
    assert db.everyones_keys() == [keys] * 3


@contextmanager
def cordoned(space, node):
    space.kubectl("cordon", node)
    try:
        yield
    finally:
        space.kubectl("uncordon", node)


def changed(before, after):
    return {name for name, value in before.items() if after[name] != value}
