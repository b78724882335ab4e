{% from "_cluster.j2" import service %}
{% for title, selector in [("rw", {"role": "primary"}), ("ro", {"role": "replica"}), ("members", {})] %}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ service[title] }}
spec:
  selector: {{ dict(selector, **{"kudo.dev/instance": name, "app": "postgres"}) }}
  ports: [{name: postgres, port: 5432}]
  {% if title == "members" %}
  clusterIP: None
  publishNotReadyAddresses: true
  {% endif %}
{% endfor %}
