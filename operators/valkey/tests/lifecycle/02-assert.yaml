apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: cache
status:
  observedGeneration: 3
  planStatus:
    upgrade:
      status: COMPLETE
  # The last run, so the upgrade came before it.
  run: {plan: deploy, status: COMPLETE}
