{% import "kudo/v1" as kudo %}
{% import "_common.j2" as common with context %}
{% for server in [common.primary, common.replicas] %}
---
{{ kudo.headless_service(server, {"app": server}, {"valkey": 6379}, ready_only=true) }}
{% endfor %}
