{{ kudo.disruption_budget(cluster.base, cluster.labels, min_available=params.size - 1) }}
{% if cluster.strict %}
---
{{ kudo.network_policy(cluster.base, cluster.labels, [2379], params.clients, [2381] if params.metrics else []) }}
{% endif %}
