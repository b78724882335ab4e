def test_members_outlast_a_drain_and_are_replaced_when_their_node_or_volume_is_lost(
    controller, nodes, db
):
    space = db.space
    db.install(spread="nodes")
    members, claims = db.members(), db.claims()
    places = {db.node_of(f"db-{member}-0"): member for member in range(3)}
    safe = controller.leader()["spec"]["nodeName"]
    victim = next(node for node in places if node != safe)
    lost, survivor = places[victim], places[safe]

    with db.writing_keys(node=safe, read_from=survivor) as goes_on:
        with nodes.drained(victim):
            assert space.wait_message("Not every member").condition("Ready").status == "False"
            evict = ("drain", safe, f"--pod-selector=app=etcd,member={survivor}", "--timeout=1s")
            refused = space.kubectl(*evict, "--dry-run=server", check=False)
            assert "disruption budget" in refused.stderr
            goes_on()
        space.wait_ready()
        assert (db.members(), db.claims()) == (members, claims)

        # With no node to spare, the new member must be allowed to share one.
        db.update(spread="preferred")
        db.replace_members_after("15s")
        with nodes.switched_off(victim):
            goes_on()
            space.wait_status(lambda status: status.run.plan == "recovery")
            db.wait_settled()
            assert db.node_of(f"db-{lost}-0") != victim
            assert changed(members, db.members()) == {f"m{lost}"}
            assert changed(claims, db.claims()) == {f"data-db-{lost}-0"}

        members = db.members()
        space.delete("PersistentVolumeClaim", f"data-db-{lost}-0")
        space.delete("Pod", f"db-{lost}-0")
        space.wait_status(lambda status: status.run.plan == "settle")
        db.wait_settled()
        assert changed(members, db.members()) == {f"m{lost}"}


def changed(before, after):
    return {name for name, value in before.items() if after[name] != value}
