"""The guide to growing a volume, followed to the letter."""

from tests.support.pages import Page


def test_the_claims_grow_and_never_shrink_while_the_pods_run_on(space, tmp_path):
    def pods():
        return {pod["metadata"]["uid"] for pod in space.list("Pod")}

    def sizes():
        claims = space.list("PersistentVolumeClaim")
        return [claim["status"]["capacity"]["storage"] for claim in claims]

    page = Page("guides/growing-a-volume.md", space, tmp_path)
    page.follow(until="Raise it")
    before = pods()
    assert (len(before), sizes()) == (2, ["1Gi", "1Gi"])

    page.follow(until="A volume cannot shrink")
    grown = space.get("StatefulSet", "store")
    [template] = grown["spec"]["volumeClaimTemplates"]
    assert template["spec"]["resources"]["requests"]["storage"] == "5Gi"

    page.follow()
    space.wait_event("CannotResize")
    assert space.get("StatefulSet", "store")["metadata"]["uid"] == grown["metadata"]["uid"]
    assert (pods(), sizes()) == (before, ["5Gi", "5Gi"])
