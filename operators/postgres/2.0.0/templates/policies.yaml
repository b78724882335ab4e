{% if params.replicas %}
{{ kudo.disruption_budget(cluster.base, cluster.labels, min_available=params.replicas) }}
{% endif %}
---
{% if cluster.is_strict() %}
{{ kudo.network_policy(cluster.base, cluster.labels, [5432], params.clients, [9187] if params.metrics else []) }}
{% endif %}
