{% if params.user == "root" and db.access() == "strict" %}
{{ fail("With strict access, root cannot connect. Choose another user, or set access to open.") }}
{% endif %}
{% set before = previous.resources if previous else {} %}
{% set old = dict(before.get("limits", {}), **before.get("requests", {})) %}
{% set new = dict(params.resources.get("limits", {}), **params.resources.get("requests", {})) %}
{% call kudo.job(user=db.user(), name=(name ~ "-preflight") | short_name) %}
<<: {{ db.placement }}
{% if params.metrics %}
# An exporter that cannot start would keep the server's pod from being ready.
initContainers:
  - name: exporter
    image: {{ params.exporterImage }}
    args: {{ db.exporter_options + ["--version"] }}
    resources: {{ db.helper_resources() }}
{% endif %}
containers:
  - name: preflight
    image: {{ params.image }}
    command: [sh, /scripts/preflight.sh]
    args: {{ ["" if params.startAfresh and previous is none else outputs.series] + db.server_options() }}
    env: {{ db.env() }}
    resources:
      <<: {{ db.helper_resources() }}
      # The running server still holds what it asked for, so only a rise needs room.
      requests:
        {% for what, least in db.helper_resources().requests.items() %}
        {% set rise = new.get(what, 0) | from_quantity - old.get(what, 0) | from_quantity %}
        {{ what }}: {{ [rise, least | from_quantity] | max | to_quantity }}
        {% endfor %}
    volumeMounts:
      - {name: scratch, mountPath: /data, subPath: data}
      - {name: scratch, mountPath: /tmp, subPath: tmp}
      - {name: scratch, mountPath: /run/mysqld, subPath: socket}
      - {name: scripts, mountPath: /scripts}
      {% if db.tls_secret() %}
      - {name: tls, mountPath: /tls}
      {% endif %}
volumes:
  - {name: scratch, emptyDir: {}}
  - {name: scripts, configMap: {name: "{{ db.scripts }}", defaultMode: 0o555}}
  {% if db.tls_secret() %}
  - {name: tls, secret: {secretName: "{{ db.tls_secret() }}"}}
  {% endif %}
{% endcall %}
