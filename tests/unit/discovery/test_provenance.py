from datetime import UTC, datetime, timedelta
from functools import reduce

import pytest
from hypothesis import given, settings

from kudo_py.api import well_known
from kudo_py.api.custom_resource import TYPED_API_VERSION
from kudo_py.discovery.provenance import instance_history, recorded_history, records
from kudo_py.discovery.provenance.differences import differences
from kudo_py.discovery.provenance.history import HiddenSecret, SpecHistory, SpecRevision
from kudo_py.discovery.provenance.route import answer
from kudo_py.discovery.query import RouteError, RouteQuery
from kudo_py.engine.base import times
from kudo_py.engine.base.abridging import abridged, restored
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.limits import MAX_UNFINISHED_REVISIONS
from kudo_py.engine.objects.authorship import editor_of
from kudo_py.engine.scheduling.decide import decide
from tests.support.manifests import instance
from tests.support.samples.simulation import after, histories, seeded

NOW = datetime(2030, 1, 1, tzinfo=UTC)
ANN, BOB = {"name": "ann", "role": "admin"}, {"name": "bob", "role": "reader"}
SPECS = [
    {"size": 1, "users": [ANN], "password": HiddenSecret("a")},
    {"size": 3, "users": [ANN, BOB], "ports": [80], "password": HiddenSecret("b")},
    {"size": 3, "users": [BOB | {"role": "admin"}], "tls": {"on": True, "a.b/c": "1.10"}},
]


def ask(specs=SPECS, gaps=(), **parameters):
    entries = [
        SpecRevision(str(number), "", "", {"spec": spec}, number in gaps)
        for number, spec in enumerate(specs, 1)
    ]
    return answer(SpecHistory(entries), RouteQuery(parameters))


@pytest.mark.parametrize(
    ("field", "value", "first"),
    [
        ("spec.size", "3", "2"),
        (".spec.size", "3.0", "2"),
        ("size", "true", None),
        ("users", "bob", "2"),
        ("users", "reader", None),
        ("users", "{name: bob, role: admin}", "3"),
        ("users.role", "reader", "2"),
        ("role", "reader", "2"),
        ("users[bob].role", "admin", "3"),
        ("users.bob", "", "2"),
        ("users[0].name", "bob", "3"),
        ("ports", "80", "2"),
        ("tls.on", "true", "3"),
        ("tls.on", "1", None),
        ("tls", "on", "3"),
        ("tls.a.b/c", "1.10", "3"),
        ("tls.a.b/c", "1.1", None),
        ("spec", "{size: 1, password: a}", None),
        ("size", "[" * 5000, None),
    ],
)
def test_the_revision_that_first_had_a_value(field, value, first):
    assert ask(field=field, value=value)["first"] == first


@pytest.mark.parametrize(
    ("before", "later"),
    [
        ("ann,bobby", "ann, bob"),
        ("ann", "ann\nbob\n"),
        ([{"user": "ann"}], [{"user": "ann"}, {"user": "bob"}]),
        ([], [{"user": "bob", "secretName": "login"}]),
        ([{"userName": "ann", "boss": "bob"}], [{"userName": "bob"}]),
        ([], [{"name": "bob", "host": "localhost"}, {"name": "bob", "host": "%"}]),
    ],
)
def test_a_user_is_found_however_the_list_is_written(before, later):
    assert ask([{"users": before}, {"users": later}], field="users", value="bob")["first"] == "2"


@pytest.mark.parametrize(
    ("value", "gaps", "words"),
    [
        ("ann", (), "It first appeared in revision 1. It was gone in revision 3."),
        ("ann", (1,), "It was already so in the oldest that is kept, revision 1."),
        ("bob", (2,), "It appeared after revision 1, and by revision 2."),
        ("bob", (1,), "It may also have been so in an earlier one that is not kept."),
        ("cat", (), "No revision has had it."),
        ("cat", (1,), "No revision that is kept has it."),
    ],
)
def test_an_answer_claims_no_more_than_is_known(value, gaps, words):
    assert words in ask(gaps=gaps, field="users", value=value)["answer"]


@pytest.mark.parametrize(
    ("parameters", "code", "words"),
    [
        ({"field": "password", "value": "a"}, 403, "is secret"),
        ({"field": "password.inner"}, 403, "is secret"),
        ({"field": "spec.user"}, 404, 'Did you mean "users"?'),
        ({"field": "x" * 501}, 400, "500 characters"),
        ({"start": "7"}, 404, "Choose from: 1, 2, 3."),
        ({"end": "last"}, 400, '"end" must be'),
        ({"specs": [], "start": "1"}, 404, "no revision yet"),
    ],
)
def test_refusals(parameters, code, words):
    with pytest.raises(RouteError) as caught:
        ask(**parameters)
    assert caught.value.code == code
    assert words in str(caught.value)


def test_a_path_that_can_be_read_in_many_ways_is_followed_once():
    node = "end"
    for _ in range(100):
        node = [{"name": "0", "0": node}]
    assert ask([{"x": node}], field="x" + ".0" * 200, value="end")["first"] == "1"


def test_what_changed_between_two_revisions():
    assert ask(start="1", end="2")["changes"] == [
        {"field": "spec.password", "change": "changed", "secret": True},
        {"field": "spec.ports", "change": "added", "to": [80]},
        {"field": "spec.size", "change": "changed", "from": 1, "to": 3},
        {"field": "spec.users[bob]", "change": "added", "to": BOB},
    ]
    assert ask()["revisions"][0]["changes"][0]["to"]["password"] == "(secret)"
    assert [each["field"] for each in differences({"a": [ANN, BOB]}, {"a": [BOB, ANN]})] == ["a"]
    assert differences({"a": 1}, {"a": True})


def test_a_plain_list_shows_the_members_that_came_and_went():
    assert differences({"a": ["x", "y"]}, {"a": ["y", "z"]}) == [
        {"field": "a[0]", "change": "removed", "from": "x"},
        {"field": "a[1]", "change": "added", "to": "z"},
    ]
    for other in (["y", "x", "z"], ["x", "y", "y"]):
        assert differences({"a": ["x", "y"]}, {"a": other})[0]["to"] == other


def managed(manager, seconds_ago, fields):
    time = times.format_time(NOW - timedelta(seconds=seconds_ago))
    return {"manager": manager, "time": time, "fieldsV1": fields}


def test_an_edit_belongs_to_whoever_owns_what_changed():
    def manager(spec, *entries):
        before, since = (
            {"spec": {"a": 1, "users": [ANN]}},
            times.format_time(NOW - timedelta(hours=1)),
        )
        return editor_of(entries, before, {"spec": spec}, since, NOW).manager

    git = managed("git", 60, {"f:spec": {"f:a": {}}})
    ann = managed("ann", 50, {"f:spec": {"f:users": {'k:{"name":"ann"}': {"f:role": {}}}}})
    bob = managed("bob", 70, {"f:spec": {"f:users": {'k:{"name":"bob"}': {".": {}}}}})
    labeller = managed("labeller", 0, {"f:metadata": {"f:labels": {}}})
    assert manager({"a": 2, "users": [ANN]}, git, ann, labeller) == "git"
    assert manager({"a": 1, "users": [ANN, BOB]}, git, ann, bob) == "bob"
    assert manager({"a": 1}, git, labeller) == ""
    assert manager({"a": 2, "users": ["ann"]}, git, ann) == "git"
    assert manager({"a": 1}, managed("git", 1, git["fieldsV1"]), labeller) == "git"


@pytest.mark.parametrize("size", [10, 100_000, 1_000_000])
def test_a_record_is_bounded(size):
    record = records.SpecRecord()
    for number in range(1, 26):
        spec = {"size": number, "text": str(number % 10) * size}
        record = records.extended(
            record, {"metadata": {"generation": number}, "spec": spec}, 0, NOW
        )
    assert 5 <= len(record.copies) <= records.MAX_COPIES
    assert len(canonical(record.to_json())) <= records.MAX_BYTES
    assert [each.after_gap for each in recorded_history.entries_of(record.copies)][:2] == [
        True,
        False,
    ]
    changes = differences(*(each.content for each in record.copies[-2:]))
    assert [each["field"] for each in changes] == ["spec.size", "spec.text"]


@pytest.mark.parametrize("levels", [220, 500])
def test_a_very_deep_spec_is_recorded_like_any_other(levels):
    record = records.SpecRecord()
    for number in (1, 2):
        deep = reduce(lambda inner, _: {"a": inner}, range(levels), number)
        metadata = {"generation": number, "uid": "u", "name": "db"}
        record = records.extended(record, {"metadata": metadata, "spec": deep}, 0, NOW)
        record = records.record_in(records.secret_for(record, metadata, metadata))
    first, second = record.copies
    assert differences(first.content, second.content)


@pytest.mark.parametrize(
    "spec_with",
    [
        lambda password: {"adminPassword": password},
        lambda password: {"auth": {"password": {"value": password}}},
        lambda password: {"users": [{"username": "ann", "password": password}]},
        lambda password: {"env": [{"name": "DB_PASSWORD", "value": password}]},
        lambda password: reduce(lambda inner, _: {"a": inner}, range(90), {"apiKey": password}),
    ],
)
def test_a_password_in_a_recorded_spec_shows_only_as_changed(spec_with):
    record = records.SpecRecord()
    for number in (1, 2):
        spec = spec_with(f"s3cret-{number}") | {"passwordSecretName": "login"}
        body = {"metadata": {"generation": number}, "spec": spec}
        record = records.extended(record, body, 0, NOW)
    reply = answer(SpecHistory(recorded_history.entries_of(record.copies)), RouteQuery({}))
    assert "s3cret" not in canonical(reply)
    assert "login" in canonical(reply)
    assert len(reply["revisions"][1]["changes"]) == 1


def test_a_value_too_large_to_keep_is_found_again_in_another_revision():
    values = {"small": 1, "large": "x" * 1000}
    short = abridged(values, 100)
    assert len(canonical(short)) <= 100
    assert restored(short, [{"large": "y"}]) == short
    assert restored(short, [values]) == values


def test_our_own_kinds_are_never_recorded():
    def is_asked_for(name):
        return records.is_recording_enabled({"metadata": {"name": name, "annotations": asked}})

    asked = {records.ENABLE_ANNOTATION: "true"}
    assert is_asked_for("things.example.com")
    assert not is_asked_for("instances.kudo.dev")
    assert not is_asked_for("postgreses.operators.kudo.dev")


def entries_of(simulation):
    return instance_history.history_of(simulation.read().manifest(), is_typed=False).entries


def test_what_became_of_each_spec():
    events = ["finish", instance(a=1), instance(a=0), instance(b=1), "fail", instance(a=2), "work"]
    assert [(each.label, each.outcome, each.plans) for each in entries_of(after(events))] == [
        ("1", "Completed", ("deploy",)),
        ("1.1", "Superseded", ("update",)),
        ("1.2", "NoPlanNeeded", ()),
        ("1.3", "Failed", ("resize",)),
        ("1.4", "InProgress", ("resize", "update")),
    ]


def test_undoing_an_edit_of_a_typed_objects_instance_is_the_controllers_doing():
    simulation = after(["finish"])

    def noted(size, writer, minutes):
        """Ann edited the typed object in the first minute, and nobody has since."""
        simulation.manifest = instance(a=size)
        current = simulation.read()
        metadata = current.metadata.replace(
            owner_references=({"apiVersion": TYPED_API_VERSION},),
            annotations={well_known.EDITOR: "2030-01-01T00:01:00Z ann"},
            managed_fields=(
                managed(writer, -60 * minutes, {"f:spec": {"f:parameters": {"f:a": {}}}}),
            ),
        )
        now = NOW + timedelta(minutes=minutes)
        simulation.status = decide(
            current.replace(metadata=metadata), simulation.decision_inputs(), now
        )
        return str(entries_of(simulation)[-1])

    assert "00:01:00Z, by ann" in noted(1, well_known.FIELD_MANAGER, 2)
    assert "00:03:00Z, by bob" in noted(2, "bob", 3)
    assert "00:04:00Z, by kudo-controller" in noted(1, well_known.FIELD_MANAGER, 4)


def test_specs_that_are_no_longer_kept_leave_a_gap():
    simulation = after(["finish", *(instance(a=a) for a in range(1, 30)), "finish"])
    assert len(simulation.status.trials) < MAX_UNFINISHED_REVISIONS
    assert [each.label for each in entries_of(simulation) if each.after_gap] == ["1.20"]


@settings(seeded, max_examples=60)
@given(histories)
def test_a_history_ends_in_the_present_spec_and_has_no_gap_while_it_is_short(history):
    simulation = after([*history[:8], instance(a=7, b=7)])
    entries = entries_of(simulation)
    assert entries[-1].content["spec"]["parameters"] == {"a": 7, "b": 7}
    assert not any(each.after_gap for each in entries)
    assert not any(each.outcome == "InProgress" for each in entries[:-1])
