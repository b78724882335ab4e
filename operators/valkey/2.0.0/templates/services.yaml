{% for server in [common.primary, common.replicas] %}
---
{{ kudo.headless_service(server, {"app": server}, {"valkey": 6379}, ready_only=true) }}
{% endfor %}
