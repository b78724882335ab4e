# It is Ready only with a snapshot, which it takes by itself.
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  labels: {kudo.dev/trigger: no-snapshot}
status: {status: COMPLETE}
