import pytest

from kudo_py.packages import load_package
from kudo_py.packages.files.findings import PackageError
from tests.support.samples.package import with_parameter, write_package


def test_mistakes_in_a_custom_resource_are_traced_to_their_lines(tmp_path):
    asks = "templateEngine: jinja", "templateEngine: jinja\ncustomResource:\n  kind: web"
    with pytest.raises(PackageError) as caught:
        load_package(write_package(tmp_path, asks, with_parameter("{name: kudo, default: x}")))
    assert 'operator.yaml:6: The `kind` of `customResource` cannot be "web"' in str(caught.value)
    assert "params.yaml:2: With a `customResource`, no parameter can be" in str(caught.value)
