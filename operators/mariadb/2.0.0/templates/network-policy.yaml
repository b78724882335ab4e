{% if db.access() == "strict" %}
{{ kudo.network_policy(name, db.labels, [3306], params.clients, public_ports=[9104] if params.metrics else []) }}
{% endif %}
