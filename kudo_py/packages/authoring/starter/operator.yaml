tasks:
  - name: app
    kind: Apply
    spec:
      resources:
        - deployment.yaml

plans:
  # Installs an Instance. It also runs on a change, until there is an `update` or `upgrade` plan.
  deploy:
    strategy: serial
    phases:
      - name: main
        strategy: serial
        steps:
          - name: app
            tasks:
              - app
