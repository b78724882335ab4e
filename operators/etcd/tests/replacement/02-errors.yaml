apiVersion: kudo.dev/v1beta1
kind: PlanRun
spec: {plan: recovery}
