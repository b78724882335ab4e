# A rebuild refuses a member that has nothing to rebuild from.
apiVersion: kuttl.dev/v1beta1
kind: TestAssert
commands:
  - script: sh ../says.sh planrun/from-empty "db-2-0 has no data"
  - script: sh ../says.sh planrun/from-absent "db-4-0 has no data"
---
apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: db
status:
  outputs: {seed: 0, seedRun: ""}
