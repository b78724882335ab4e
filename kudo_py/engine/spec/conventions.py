"""The defaults that go with the language of an OperatorVersion's templates."""

from dataclasses import dataclass

from kudo_py.api.operator_version import DriftMode, TemplateEngine


@dataclass(frozen=True)
class Conventions:
    """The defaults for one template language. Packages written for KUDO keep KUDO's."""

    engine: TemplateEngine
    values_are_text: bool
    """Whether a parameter that is not a list or a map stays the text that was given."""
    strategy: str
    drift: DriftMode
    prunes: bool
    runs_own_jobs: bool
    """Whether a Job or one-off Pod belongs to one run, which starts it and sees it end."""
    edit_is_upgrade: bool
    upgrade_runs_triggers: bool
    """Whether a parameter that changes along with the version gets its trigger afterwards."""
    hashes_environment: bool
    """Whether the dependencies hash covers `env`, `envFrom` and projected volumes."""
    honours_namespaces: bool
    """Whether an object goes to the namespace that its template names."""
    adopts: bool
    shares: bool
    """Whether an Instance may use an object that another of its operator has made."""
    writes_immutable_defaults: bool
    """Whether `kudo install` copies them into the Instance."""
    accepts_undeclared: bool
    lenient: bool
    """Whether it accepts an unknown field, or two objects or list entries of one name."""
    children_keep_parameters: bool
    """Whether a child keeps a value that its parent's `parameterFile` no longer gives."""
    has_random_functions: bool
    """Whether a template can use random values or the clock."""
    ignores_unused_templates: bool
    """Whether an error in a template that no task or patch names is only a warning."""

    # The rest apply when a package is loaded or verified.
    reads_only_manifests: bool
    """Whether other files in templates/ are left out, since no template can include them."""
    stores_guessed_engine: bool
    """Whether the OperatorVersion gets a `templateEngine` that operator.yaml does not give."""
    ignores_unknown_keys: bool
    """Whether an unknown key in operator.yaml or params.yaml is only a warning."""
    accepts_unknown_types: bool
    """Whether a parameter of an unknown `type` is taken for a string."""
    requires_secret_field: bool
    """Whether `verify` fails a parameter that is named like a secret and has no `secret`."""
    rejects_namespace_objects: bool
    """Whether `verify` fails a template that makes a Namespace."""


CONVENTIONS: dict[TemplateEngine, Conventions] = {
    "jinja": Conventions(
        engine="jinja",
        values_are_text=False,
        strategy="serial",
        drift="repair",
        prunes=True,
        runs_own_jobs=True,
        edit_is_upgrade=True,
        upgrade_runs_triggers=True,
        hashes_environment=True,
        honours_namespaces=True,
        adopts=False,
        shares=False,
        writes_immutable_defaults=False,
        accepts_undeclared=False,
        lenient=False,
        children_keep_parameters=False,
        has_random_functions=False,
        ignores_unused_templates=False,
        reads_only_manifests=False,
        stores_guessed_engine=True,
        ignores_unknown_keys=False,
        accepts_unknown_types=False,
        requires_secret_field=True,
        rejects_namespace_objects=False,
    ),
    "go": Conventions(
        engine="go",
        values_are_text=True,
        strategy="parallel",
        drift="report",
        prunes=False,
        runs_own_jobs=False,
        edit_is_upgrade=False,
        upgrade_runs_triggers=False,
        hashes_environment=False,
        honours_namespaces=False,
        adopts=True,
        shares=True,
        writes_immutable_defaults=True,
        accepts_undeclared=True,
        lenient=True,
        children_keep_parameters=True,
        has_random_functions=True,
        ignores_unused_templates=True,
        reads_only_manifests=True,
        stores_guessed_engine=False,
        ignores_unknown_keys=True,
        accepts_unknown_types=True,
        requires_secret_field=False,
        rejects_namespace_objects=True,
    ),
}
