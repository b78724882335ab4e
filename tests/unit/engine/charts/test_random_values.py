"""The random values that a chart generated in one run, in the objects of the next."""

import base64
import random
import string
from functools import partial

import bcrypt
import pytest

from kudo_py.engine.base.trees import dig
from kudo_py.engine.charts.helm_hooks import translated
from kudo_py.engine.charts.random_values import RandomValues, secret_data

chance = random.Random(1)


def word(letters=string.ascii_letters + string.digits, length=16):
    return "".join(chance.choices(letters, k=length))


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def secret(name="db", **data):
    data = {key: encoded(text) for key, text in data.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data}


def runs(*charts):
    """Each chart is a function that gives its objects."""
    generated, results = {}, []
    for chart in charts:
        bodies, generated = RandomValues([("t", body) for body in chart()], chart()).with_earlier(
            generated
        )
        results.append(bodies)
    return results


def certificate():
    lines = (word(string.ascii_letters + "+/", 64) for _ in range(chance.randint(3, 6)))
    return "\n".join(["-----BEGIN CERTIFICATE-----", *lines, "-----END CERTIFICATE-----"])


GENERATORS = {
    "letters": word,
    "base64": lambda: base64.b64encode(chance.randbytes(16)).decode(),
    "punctuation": lambda: word(string.printable[:95]),
    "certificate": certificate,
}


@pytest.mark.parametrize("generate", GENERATORS.values(), ids=GENERATORS)
def test_a_value_stays_while_the_text_around_it_follows_the_parameters(generate):
    def chart(port, more=""):
        password = generate()
        return [secret(password=password, file=f'{more}port: {port}\nkey: "{password}"\nend\n')]

    for _ in range(200):
        [first], [second] = runs(lambda: chart(1), lambda: chart(2, "tls: on\n"))
        password = secret_data(first)["data.password"]
        assert second == secret(
            password=password, file=f'tls: on\nport: 2\nkey: "{password}"\nend\n'
        )


def test_values_keep_their_places_when_others_come_before_them():
    def chart(*names):
        env = [{"name": name, "value": f"sql://{name}:{word()}@db"} for name in names]
        return [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "env": env}]

    [first], [second] = runs(lambda: chart("b", "c"), lambda: chart("a", "b", "c"))
    assert second["env"][1:] == first["env"]
    assert len({each["value"][8:] for each in second["env"]}) == 3


def test_an_object_that_comes_later_shares_the_earlier_value():
    def chart(with_client):
        password, authority = word(), certificate()
        client = secret("client", url=f"sql://a:{password}@db") | {"ca": encoded(authority)}
        return [secret(password=password, ca=authority), client][: 1 + with_client]

    [first], [_, client] = runs(lambda: chart(False), lambda: chart(True))
    assert secret_data(client)["data.url"] == f"sql://a:{secret_data(first)['data.password']}@db"
    assert client["ca"] == first["data"]["ca"]


def test_a_value_outlasts_its_object_but_not_a_given_one():
    def generated():
        return [secret(password=word())]

    first, _, back, given, after = runs(
        generated, list, generated, lambda: [secret(password="x")], generated
    )
    assert back == first
    assert given == [secret(password="x")]
    assert after != first


def test_a_password_that_is_only_looked_up_after_the_install_is_not_blanked():
    first, second, third = runs(
        lambda: [secret(password=word())], *[lambda: [secret(password="")]] * 2
    )
    assert first == second == third


def test_a_random_name_stays():
    first, second = runs(*[lambda: [secret(word(string.ascii_lowercase), password=word())]] * 2)
    assert second == first


def test_what_restarts_pods_is_generated_anew():
    def chart():
        spec = {"template": {"metadata": {"annotations": {"roll": word()}}}, "seed": word()}
        return [
            {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "spec": spec}
        ]

    [first], [second] = runs(chart, chart)
    assert second["spec"]["seed"] == first["spec"]["seed"]
    assert second["spec"]["template"] != first["spec"]["template"]


def test_a_checksum_of_a_kept_password_changes_only_with_the_settings():
    def chart(port):
        annotations = {"checksum/secret": word("0123456789abcdef", 64)}
        server = {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}}
        spec = {"template": {"metadata": {"annotations": annotations}}}
        return [secret(password=word(), port=port), server | {"spec": spec}]

    first, same, moved = runs(*(partial(chart, port) for port in ("1", "1", "2")))
    assert first[1] == same[1] != moved[1]


def test_a_hash_stays_only_with_a_password_that_was_generated():
    def line(password):
        return "admin:" + bcrypt.hashpw(password.encode(), bcrypt.gensalt(10, b"2a")).decode()

    def chart(given):
        return [secret(password=(password := word()), generated=line(password), given=line(given))]

    [first], [second] = runs(lambda: chart("old"), lambda: chart("new"))
    assert second["data"]["generated"] == first["data"]["generated"]
    assert bcrypt.checkpw(b"new", secret_data(second)["data.given"].removeprefix("admin:").encode())


def test_only_selectors_of_the_charts_own_objects_follow_our_heritage_label():
    own, others = {"app": "a", "heritage": "Helm"}, {"app": "b", "heritage": "Helm"}
    workload = {"metadata": {}, "spec": {"template": {"metadata": {"labels": own}}}}
    peers = [{"podSelector": {"matchLabels": each}} for each in (own, others)]
    _, policy = translated([workload, {"metadata": {}, "spec": {"selector": own, "from": peers}}])
    selectors = [dig(each, ("podSelector", "matchLabels")) for each in policy["spec"]["from"]]
    assert [policy["spec"]["selector"], *selectors] == [own | {"heritage": "kudo"}] * 2 + [others]
