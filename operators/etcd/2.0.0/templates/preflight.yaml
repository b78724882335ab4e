{% set hosts = [cluster.base ~ "." ~ namespace ~ ".svc"] + cluster.hosts(cluster.wanted) %}
{% set command = ["/scripts/preflight", hosts | join(" ")] + options.of_member(0) %}
{% call kudo.job(name=cluster.base ~ "-preflight") %}
<<: {{ pod.spec({"command": command}, [{"name": "data", "emptyDir": {}}]) }}
hostAliases: [{ip: 127.0.0.1, hostnames: {{ hosts }}}]
{% endcall %}
