apiVersion: kudo.dev/v1beta1
kind: PlanRun
spec:
  plan: restore
status:
  reason: AwaitingApproval
