apiVersion: kudo.dev/v1beta1
name: postgres
operatorVersion: 1.0.1
extends: {package: ../1.0.0}
customResource:
  kind: Postgres
  columns: [replicas]
  scale: {parameter: replicas, selector: {app: postgres, role: replica}}
