{% import "kudo/v1" as kudo %}
{% from "_cluster.j2" import service %}
{% set labels = {"kudo.dev/instance": name, "app": "postgres"} %}
{% for title, role in [("rw", "primary"), ("ro", "replica")] %}
apiVersion: v1
kind: Service
metadata:
  name: {{ service[title] }}
spec:
  selector: {{ dict(labels, role=role) }}
  ports: [{name: postgres, port: 5432}]
---
{% endfor %}
{{ kudo.headless_service(service.members, labels, {"postgres": 5432}) }}
