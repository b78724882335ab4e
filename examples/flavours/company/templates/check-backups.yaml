{% set script %}
source /scripts/lib.sh
source /scripts/backups.sh
lock_backups
[ -n "$(list_backups)" ] || fail "There is no backup."
for backup in $(list_backups); do require_whole "$backup"; done
echo "All the backups are whole."
{% endset %}
{% call kudo.job(user=db.user()) %}
<<: {{ db.placement }}
containers:
  - name: check
    image: {{ params.image }}
    command: [bash, -c, "{{ script | string }}"]
    workingDir: /backups
    volumeMounts: [{name: backups, mountPath: /backups}, {name: scripts, mountPath: /scripts}]
volumes:
  - {name: backups, persistentVolumeClaim: {claimName: "{{ name }}-backups"}}
  - {name: scripts, configMap: {name: "{{ db.scripts }}"}}
{% endcall %}
