{% set snapshots = (name ~ "-snapshots") | short_name %}
# A claim is kept when its Instance is deleted.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ snapshots }}
spec: {{ kudo.claim_spec(params.storage, params.storageClass) }}
---
{% call kudo.job(name=(name ~ "-snapshot") | short_name) %}
{{ common.pod() }}
containers:
  - name: snapshot
    # The new image, so that one which cannot run or cannot read the data never reaches a server.
    image: {{ params.image }}
    env: {{ common.env }}
    workingDir: /snapshots
    # Values go in as arguments, where the shell cannot take them for code.
    command:
      - sh
      - -ec
      - |
        {{ kudo.backup_functions() }}
        dump() { valkey-cli -h "$1" --rdb "$2"; valkey-check-rdb "$2"; }
        valkey-server --version
        lock_backups
        # Snapshots of new data must not push out those of the data that was lost.
        if [ "$(cat .origin 2> /dev/null)" != "$4" ]; then
          for old in $(list_backups | grep '^auto-'); do mv "$old" "earlier-$old"; done
          echo "$4" > .origin
        fi
        save_backup "$1" "$2" dump "$3"
      - sh
      - "{{ kudo.backup_name(run_id) }}.rdb"
      - "{{ params.keepSnapshots }}"
      - {{ common.primary }}
      - "{{ outputs.origin }}"
    volumeMounts:
      - {name: snapshots, mountPath: /snapshots}
volumes:
  - {name: snapshots, persistentVolumeClaim: {claimName: "{{ snapshots }}"}}
{% endcall %}
