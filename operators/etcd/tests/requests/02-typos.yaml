apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - script: kubectl kudo update -n $NAMESPACE --instance db -p flags.force-new-cluster=true 2>&1 | grep "cannot set"
  - script: kubectl kudo update -n $NAMESPACE --instance db -p storage=8GB 2>&1 | grep '"storage" must match'
  - script: kubectl kudo update -n $NAMESPACE --instance db -p snapshotStorage=8GB 2>&1 | grep '"snapshotStorage" must match'
  - {command: kubectl kudo update --instance db -p tlsSecret=absent, namespaced: true}
