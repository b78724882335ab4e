apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: stalls
spec: {cancel: true}
