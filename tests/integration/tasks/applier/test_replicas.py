"""`replicas` under an autoscaler."""

from collections import Counter

import pytest

from tests.support.manifests import resource
from tests.support.objects import autoscaler, deployment

SCALED_OBJECTS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scaledobjects.keda.sh}
spec:
  group: keda.sh
  scope: Namespaced
  names: {kind: ScaledObject, plural: scaledobjects}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


def count(app):
    return app.live(deployment())["spec"]["replicas"]


def scale(app, replicas):
    app.space.patch("Deployment", "db", {"spec": {"replicas": replicas}}, "scale")


def wait_count(app, replicas):
    app.wait(deployment(), lambda found: found["spec"]["replicas"] == replicas)


def test_it_keeps_its_value_when_the_autoscaler_comes_in_a_later_step(app):
    app.deploy(deployment(replicas=3))
    assert "-  replicas: 3" not in app.preview(deployment(), autoscaler())
    app.deploy(deployment(), autoscaler())
    assert count(app) == 3


@pytest.mark.parametrize("drift", ["repair", "report"])
def test_our_own_autoscaler_wins_until_a_plan_drops_it(cluster, app, drift):
    objects = deployment(replicas=1), autoscaler()
    app.deploy(*objects, drift=drift)
    scale(app, 3)
    assert (app.drift(), count(app)) == ([], 3)
    app.deploy(*objects, drift=drift)
    assert (app.drift(), count(app)) == ([], 3)
    before = Counter(cluster.requests(app.space.name))
    scale(app, 2)
    app.wait(deployment(), lambda found: found["status"]["replicas"] == 2)
    cluster.settle()
    made = Counter(cluster.requests(app.space.name)) - before
    assert not [each for each in made if each.endswith(("deployments", "autoscalers"))]
    assert "+  replicas: 1" in app.preview(objects[0], drift=drift)
    app.deploy(objects[0], drift=drift)
    assert (count(app), app.drift()) == (1, [])


def test_anyones_autoscaler_wins_for_as_long_as_it_exists(app):
    app.deploy(deployment(replicas=1))
    app.space.apply(autoscaler("other"))
    scale(app, 2)
    wait_count(app, 1)
    app.space.apply(autoscaler())
    app.space.cluster.settle()
    scale(app, 3)
    assert (len(app.drift()), count(app)) == (1, 3)
    app.space.delete("autoscaling/v2/HorizontalPodAutoscaler")
    wait_count(app, 1)


def test_a_template_stops_and_starts_a_workload_that_has_an_autoscaler(app):
    app.space.apply(autoscaler())
    for replicas, expected in ((2, 2), (0, 0), (None, 1)):
        app.deploy(deployment(replicas=replicas))
        assert count(app) == expected


def test_keda_may_scale_to_zero(app):
    app.space.apply(SCALED_OBJECTS)
    app.space.kubectl("wait", "--for=condition=Established", "crd/scaledobjects.keda.sh")
    target = {"scaleTargetRef": {"name": "db"}}
    app.space.apply(resource("ScaledObject", "db", "keda.sh/v1alpha1", spec=target))
    app.deploy(deployment(replicas=1))
    scale(app, 0)
    assert (app.drift(), count(app)) == ([], 0)
    app.deploy(deployment(replicas=1))
    assert count(app) == 0


def test_a_custom_resource_may_have_another_name_for_it(app, widget):
    scaler = autoscaler()
    scaler["spec"]["scaleTargetRef"] |= {"apiVersion": "fields.example.org/v1", "kind": "Widget"}
    app.deploy(custom := widget(size=1), scaler)
    app.space.kubectl("scale", "widgets.fields.example.org/db", "--replicas=3")
    assert app.drift() == []
    app.deploy(widget(size=2, note="n"), scaler)
    assert app.live(custom)["spec"] == {"size": 3, "note": "n"}


def test_null_keeps_the_count_through_a_repair(app):
    app.deploy(deployment(replicas=2))
    app.deploy(workload := deployment(replicas=None, minReadySeconds=0))
    app.edit(workload, {"spec": {"minReadySeconds": 1}})
    repaired = app.wait(workload, lambda found: "minReadySeconds" not in found["spec"])
    assert repaired["spec"]["replicas"] == 2
