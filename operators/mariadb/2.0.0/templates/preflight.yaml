{% if params.user == "root" and db.access() == "strict" %}
{{ fail("With strict access, root cannot connect. Choose another user, or set access to open.") }}
{% endif %}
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
    resources: {{ db.helper_resources() }}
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
