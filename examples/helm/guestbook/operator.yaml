apiVersion: kudo.dev/v1beta1
name: guestbook
operatorVersion: 1.0.0
kubernetesVersion: 1.0.0
description: A page on a volume, behind a password
templateEngine: jinja
chart: chart
tasks:
  - name: crds
    kind: Helm
    spec:
      part: crds
  - name: pre-install
    kind: Helm
    spec:
      part: pre-install
  - name: resources
    kind: Helm
    spec:
      part: resources
  - name: post-install
    kind: Helm
    spec:
      part: post-install
  - name: pre-upgrade
    kind: Helm
    spec:
      part: pre-upgrade
  - name: post-upgrade
    kind: Helm
    spec:
      part: post-upgrade
  - name: pre-delete
    kind: Helm
    spec:
      part: pre-delete
  - name: delete
    kind: Helm
    spec:
      part: delete
  - name: post-delete
    kind: Helm
    spec:
      part: post-delete
  - name: test
    kind: Helm
    spec:
      part: test
plans:
  deploy:
    description: As helm install.
    phases:
      - name: chart
        steps:
          - name: crds
            tasks:
              - crds
          - name: pre-install
            tasks:
              - pre-install
          - name: resources
            tasks:
              - resources
          - name: post-install
            tasks:
              - post-install
  update:
    description: As helm upgrade, with other values.
    phases:
      - name: chart
        steps:
          - name: crds
            tasks:
              - crds
          - name: pre-upgrade
            tasks:
              - pre-upgrade
          - name: resources
            tasks:
              - resources
          - name: post-upgrade
            tasks:
              - post-upgrade
  upgrade:
    description: As helm upgrade, to another version.
    phases:
      - name: chart
        steps:
          - name: crds
            tasks:
              - crds
          - name: pre-upgrade
            tasks:
              - pre-upgrade
          - name: resources
            tasks:
              - resources
          - name: post-upgrade
            tasks:
              - post-upgrade
  cleanup:
    description: As helm uninstall.
    phases:
      - name: chart
        steps:
          - name: pre-delete
            tasks:
              - pre-delete
          - name: delete
            tasks:
              - delete
          - name: post-delete
            tasks:
              - post-delete
  test:
    description: As helm test.
    phases:
      - name: chart
        steps:
          - name: test
            tasks:
              - test
