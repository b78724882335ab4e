"""What `kudo package verify` finds in an imported chart."""

import json

from tests.support.samples.charts import write_chart
from tests.support.samples.duplicate_keys import TWICE, pod


def test_verify_finds_it_in_a_chart(kudo, imported, tmp_path):
    files = {"templates/pod.yaml": json.dumps(pod(env=TWICE), indent=1)}
    done = kudo("package", "verify", imported(write_chart(tmp_path / "chart", files=files)))
    assert done.code
    assert '"MODE" twice' in done.out + done.err and "templates/pod.yaml" in done.out + done.err
