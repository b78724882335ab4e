# Members read this through their environment at each start, so a change restarts none of them.
{% set config %}{% include "postgresql.conf.j2" %}{% endset %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}
data:
  CONFIG: "{{ config ~ '' }}"
  # After the first install, an empty volume means lost data, and must not pass for a new database.
  MAY_INITIALISE: "{{ previous is none and step == 'shared' and (params.startAfresh or not outputs.major) }}"
