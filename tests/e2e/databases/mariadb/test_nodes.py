"""With one server, its node's absence is an outage, which loses nothing and ends by itself."""

import pytest


@pytest.mark.long
def test_no_acknowledged_write_is_lost_to_a_drain_or_to_the_loss_of_the_node(db, nodes):
    db.install()
    node = db.node_of("db-0")
    with db.writes(avoid=node) as goes_on:
        for absence in (nodes.drained, nodes.switched_off):
            with absence(node):
                db.wait_unready()
            db.wait_recovered()
            goes_on()
