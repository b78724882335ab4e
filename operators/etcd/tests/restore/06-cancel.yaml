apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: second
spec: {cancel: true}
