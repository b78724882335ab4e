apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ name }}-backups
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: {{ params.storage }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ name }}-backup
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      shareProcessNamespace: true  # As process 1, the shell would ignore the signal to stop.
      containers:
        - name: backup
          image: {{ params.image.repository }}:{{ params.image.tag }}
          command:
            - sh
            - -ec
            - |
              wget -qO /backups/{{ run }}.html "http://guest:$PASSWORD@{{ name }}:8080/"
              wc -c /backups/*.html
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: "{{ name }}", key: password}
          volumeMounts: [{name: backups, mountPath: /backups}]
      volumes:
        - name: backups
          persistentVolumeClaim: {claimName: "{{ name }}-backups"}
