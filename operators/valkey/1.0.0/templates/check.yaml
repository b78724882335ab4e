# A Job runs once in each run of a plan, and the plan fails if it does.
{% import "_common.j2" as common with context %}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ (name ~ "-check") | short_name }}
spec:
  backoffLimit: 4
  template:
    spec:
      restartPolicy: Never
      securityContext: {{ common.unprivileged }}
      containers:
        - name: check
          image: {{ common.image }}
          env: {{ common.env }}
          # Values go in as arguments, where the shell cannot take them for code.
          command:
            - sh
            - -c
            - test "$(valkey-cli -h "$0" info replication | grep -c state=online)" -ge "$1"
            - {{ common.primary }}
            - "{{ params.replicas }}"
