apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: first
status: {reason: AwaitingApproval}
