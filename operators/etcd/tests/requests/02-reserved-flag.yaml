apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - script: kubectl kudo update -n $NAMESPACE --instance db -p flags.force-new-cluster=true 2>&1 | grep "cannot set"
