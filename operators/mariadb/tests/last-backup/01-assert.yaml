# With the last backup gone, another is taken.
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  labels: {kudo.dev/trigger: first-backup}
status:
  status: COMPLETE
