{% set accounts %}{% include "accounts.sql" %}{% endset %}
apiVersion: v1
kind: Secret
metadata:
  name: {{ name }}
  annotations: {kudo.dev/skip-hash-calculation: "true"}  # A new password needs no restart.
stringData:
  username: {{ params.user }}
  password: {{ params.password }}
  database: {{ params.database }}
  rootPassword: {{ params.rootPassword }}
  accounts.sql: {{ accounts | string }}
