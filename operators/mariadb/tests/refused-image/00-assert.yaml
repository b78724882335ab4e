apiVersion: v1
kind: Pod
metadata:
  labels: {job-name: db-preflight}
status:
  containerStatuses:
    - state: {waiting: {reason: ImagePullBackOff}}
