apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: second
status: {reason: AwaitingApproval}
