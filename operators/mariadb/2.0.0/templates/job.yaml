# Runs a script in the backup volume. It never mounts the data volume, which may be in another zone.
{% set scratch = args.scratch | default(false) %}
{% set job | from_yaml %}
{% call kudo.job(user=db.user()) %}
<<: {{ db.placement }}
containers:
  - name: {{ step }}
    image: {{ params.image }}
    command: [bash, "/scripts/{{ args.script }}", "{{ args.backup }}"]
    env: {{ db.env() + [{"name": "KEEP", "value": params.keepBackups | string}] }}
    workingDir: /backups
    resources: {{ db.helper_resources() }}
    volumeMounts:
      - {name: backups, mountPath: /backups}
      - {name: tmp, mountPath: /tmp}
      - {name: scripts, mountPath: /scripts}
      - {name: agent-tls, mountPath: /agent-tls}
      {% if scratch %}
      - {name: data, mountPath: /data}
      - {name: config, mountPath: /config}
      {% endif %}
volumes:
  - {name: backups, persistentVolumeClaim: {claimName: "{{ name }}-backups"}}
  - {name: tmp, emptyDir: {}}
  - {name: scripts, configMap: {name: "{{ db.scripts }}"}}
  - {name: agent-tls, secret: {secretName: "{{ db.agent }}-tls"}}
  {% if scratch %}
  - {name: config, secret: {secretName: "{{ name }}"}}
  - {name: data, ephemeral: {volumeClaimTemplate: {spec: {{ kudo.claim_spec(params.storage, params.storageClass) }}}}}
  {% endif %}
{% endcall %}
{% endset %}
<<: {{ job }}
{% if scratch %}
# The scratch volume lasts as long as the Job does.
spec: {{ dict(job.spec, ttlSecondsAfterFinished=300) }}
{% endif %}
