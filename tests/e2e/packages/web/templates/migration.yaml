# Leaves a line on the server's volume each time that it really runs.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ name }}-migration
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 1000, fsGroup: 1000}
      containers:
        - name: migration
          image: busybox:1.37
          command:
            - sh
            - -ec
            - |
              hostname >> /data/migrations
              {% if params.hold %}
              until [ -e /data/go ]; do sleep 0.1; done
              {% endif %}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: "data-{{ name }}-0"}
