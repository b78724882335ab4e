# All that says which member is the primary. No pod has a role, so a switchover replaces none.
{% set is_new = args.installing | default(false) and (params.startAfresh or not outputs.major) %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}-primary
  annotations: {kudo.dev/skip-hash-calculation: "true"}
data:
  PRIMARY: "{{ cluster.primary() }}"
  # Once there is data, an empty volume or another cluster's must not pass for it.
  MAY_INITIALISE: "{{ is_new }}"
  SYSTEM: "{{ '' if is_new else outputs.system }}"
{% for service, label in [("rw", {"member": cluster.primary() | string}), ("ro", {"not-member-" ~ cluster.primary(): "true"})] %}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ cluster.service[service] }}
spec:
  selector: {{ dict(cluster.labels, **label) }}
  ports: [{name: postgres, port: 5432}]
{% endfor %}
