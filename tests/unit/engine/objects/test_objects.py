"""What is worked out from an object or a template alone."""

import pytest

from kudo_py.engine.kudo_compat import dependencies_hash
from kudo_py.engine.kudo_compat.unknown_fields import unknown_fields, without_field
from kudo_py.engine.objects.health import HealthState, health_of
from kudo_py.engine.objects.metadata import StandardMetadata, with_metadata
from kudo_py.engine.objects.pods import pod_trouble
from kudo_py.engine.spec.detection import detect_engine
from tests.support.manifests import resource

METADATA = StandardMetadata("depop", "dep-operator", "1", "deploy", "main", "app", "uid")
HEALTHY, WAITING, FAILED = HealthState


def hash_of_mounting(*hashes):
    hashed = dependencies_hash.with_dependencies_hash(
        resource("Deployment", "d", "apps/v1"), hashes
    )
    return hashed["spec"]["template"]["metadata"]["annotations"]["kudo.dev/dependencies-hash"]


def test_the_dependencies_hash_is_kudos():
    data = {"valueA": "FancyValue", "valueB": "OtherFancyValue"}
    config = with_metadata(resource("ConfigMap", "configdata", "v1", data=data), METADATA)
    assert (
        hash_of_mounting(dependencies_hash.content_hash(config))
        == "6fa812afe527bdb6c9a5fbfcba8193bb"
    )


def test_a_missing_or_skipped_dependency_counts_as_zeros():
    skipped = {"metadata": {"annotations": {"kudo.dev/skip-hash-calculation": ""}}}
    assert (
        dependencies_hash.content_hash(skipped)
        == dependencies_hash.live_content_hash(None)
        == "0" * 32
    )


def test_only_volumes_and_pull_secrets_are_dependencies():
    pod = {
        "imagePullSecrets": [{"name": "a"}],
        "volumes": [
            {"secret": {"secretName": "b"}},
            {"configMap": {"name": "z"}},
            {"projected": {}},
        ],
        "containers": [{"envFrom": [{"configMapRef": {"name": "env"}}]}],
    }
    spec = {"jobTemplate": {"spec": {"template": {"spec": pod}}}}
    found = dependencies_hash.dependencies_of(resource("CronJob", "c", "batch/v1", spec=spec))
    assert [str(ref) for ref in found] == ["ConfigMap z", "Secret a", "Secret b"]


def test_a_cron_jobs_pod_template_gets_metadata_and_its_job_template_does_not():
    spec = {"jobTemplate": {"spec": {"template": {"metadata": {"labels": {"heritage": "x"}}}}}}
    job = with_metadata(resource("CronJob", "c", "batch/v1", spec=spec), METADATA)["spec"][
        "jobTemplate"
    ]
    assert "metadata" not in job
    assert job["spec"]["template"]["metadata"]["labels"]["heritage"] == "kudo"


@pytest.mark.parametrize(
    ("templates", "engine"),
    [
        ({"a.yaml": "name: {{ name }}"}, "jinja"),
        ({"a.yaml": "{%- if not params.x %}{% endif %}"}, "jinja"),
        ({"a.yaml": "{% include 'b.yaml' %}", "b.yaml": ""}, "jinja"),
        ({"a.yaml": "{% if x.name == 'run' %}{% include 'theirs' %}{% endif %}"}, "go"),
        ({"a.yaml": 'printf "{%s}" name'}, "go"),
        ({"a.yaml": "{{ name }} {% raw %}{{ .Labels.x }}{% endraw %}"}, "jinja"),
        ({"a.yaml": "{{ '{{ $labels }}' }}"}, "jinja"),
        ({"a.yaml.j2": "plain: text"}, "jinja"),
        ({"a.yaml": "name: {{ .Name }}"}, "go"),
        ({"a.yaml": "{{- range $i := until 3 }}{{ end }}", "b.j2": "{{ name }}"}, "go"),
        ({"a.yaml": "plain: text"}, "go"),
    ],
)
def test_the_engine_of_a_package_that_names_none(templates, engine):
    assert detect_engine(templates) == engine


def condition(kind, status, **more):
    return {"conditions": [{"type": kind, "status": status, **more}]}


@pytest.mark.parametrize(
    ("status", "verdict"),
    [
        (None, HEALTHY),
        ("text", HEALTHY),
        ({"conditions": {"odd": "shape"}}, HEALTHY),
        ({"observedGeneration": 1}, WAITING),
        (condition("Ready", "True", observedGeneration=1), WAITING),
        (condition("Ready", "Unknown"), WAITING),
        (condition("Available", "False"), WAITING),
        (condition("Reconciling", "True"), WAITING),
        (condition("Stalled", "True", observedGeneration=1), WAITING),
        (condition("Stalled", "True"), FAILED),
        (condition("Ready", "True", observedGeneration=2), HEALTHY),
    ],
)
def test_the_health_of_any_resource(status, verdict):
    body = {"apiVersion": "x.io/v1", "kind": "X", "metadata": {"generation": 2}, "status": status}
    assert health_of(body).state is verdict


def test_a_crash_loop_reads_the_same_from_the_exit_through_the_back_off():
    death = {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}
    moments = [
        {"state": death},
        {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": death},
    ]
    said = {pod_trouble({"containerStatuses": [{"name": "db", **each}]}) for each in moments}
    assert said == {"CrashLoopBackOff (container db ran out of memory with code 137)"}


def test_only_the_unknown_field_is_dropped():
    message = (
        "failed to create typed patch object (ns/a; apps/v1, Kind=Deployment): "
        '.items[name="a"].x.y: field not declared in schema'
    )
    body = {"items": [{"name": "a", "x.y": 1, "x": 2}, {"name": "b", "x.y": 3}]}
    [path] = unknown_fields(message)
    assert without_field(body, path) == {"items": [{"name": "a", "x": 2}, {"name": "b", "x.y": 3}]}
