apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: first
spec: {cancel: true}
