site_name: kudo-py
site_dir: build/site
use_directory_urls: false # So that the built pages can be browsed from disk.

theme:
  name: material
  font: false # The theme would load its fonts from another host.
  features: [navigation.tabs, navigation.sections, navigation.footer, content.code.copy]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

# `make docs` is strict, so each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home: README.md
  - Getting started:
      - getting-started/using-an-operator.md
      - getting-started/writing-an-operator.md
      - getting-started/alternatives.md
  - Concepts:
      - concepts/overview.md
      - concepts/instances.md
      - concepts/plans.md
      - concepts/health.md
      - concepts/failures.md
      - concepts/concurrency.md
      - concepts/drift.md
      - concepts/secrets.md
      - concepts/glossary.md
  - Operating applications:
      - guides/running-plans.md
      - guides/schedules.md
      - guides/preview.md
      - guides/growing-a-volume.md
      - guides/backing-up-together.md
      - guides/gitops.md
      - guides/adopting-helm.md
      - guides/discovery.md
      - guides/troubleshooting.md
      - guides/diagnostics.md
  - Writing operators:
      - guides/authoring.md
      - guides/sandbox.md
      - guides/testing.md
      - guides/rolling-restart.md
      - guides/self-healing.md
      - guides/typed-resources.md
      - guides/flavours.md
      - guides/helm-charts.md
      - guides/cnab-bundles.md
      - guides/repositories.md
  - Administration:
      - administration/install.md
      - administration/security.md
      - administration/controller.md
      - administration/monitoring.md
      - administration/backup.md
      - administration/sharding.md
      - administration/performance.md
      - administration/migrating.md
  - Reference:
      - Commands and APIs:
          - reference/cli.md
          - reference/resources.md
          - reference/python.md
          - reference/discovery.md
          - reference/kubeconfig.md
      - Instances:
          - reference/instances.md
          - reference/plan-runs.md
          - reference/health.md
          - reference/triggers.md
          - reference/drift.md
          - reference/secrets.md
          - reference/outputs.md
          - reference/changing-objects.md
          - reference/fields.md
          - reference/typed-resources.md
          - reference/controller.md
      - Packages:
          - reference/packages.md
          - reference/plans.md
          - reference/tasks.md
          - reference/exec.md
          - reference/probes.md
          - reference/certificates.md
          - reference/checks.md
          - reference/test-suites.md
          - reference/flavours.md
          - reference/helm.md
          - reference/cnab.md
          - reference/distribution.md
      - Template languages:
          - reference/templates.md
          - reference/snippets.md
          - reference/starlark.md
          - reference/go-templates.md
      - Compatibility:
          - reference/kudo.md
          - reference/api-versions.md
  - Contributing:
      - contributing/architecture.md
      - contributing/tests.md
      - contributing/end-to-end-tests.md
      - contributing/fault-suite.md
      - contributing/releasing.md
