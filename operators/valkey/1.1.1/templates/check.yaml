# A Job runs once in each run of a plan, and the plan fails if it does.
{% import "kudo/v1" as kudo %}
{% import "_common.j2" as common with context %}
{% call kudo.job(user=999, name=(name ~ "-check") | short_name, retries=4) %}
containers:
  - name: check
    image: {{ common.image }}
    env: {{ common.env }}
    # Values go in as arguments, where the shell cannot take them for code.
    command:
      - sh
      - -c
      - test "$(valkey-cli -h "$0" info replication | grep -c state=online)" -ge "$1"
      - {{ common.primary }}
      - "{{ params.replicas }}"
{% endcall %}
