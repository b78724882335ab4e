# Prints one word for what is wrong with this member, or nothing. $1 is the primary.
# _health.j2 says what each word means.
. /scripts/common.sh

say() { echo "$1"; exit; }

[ "$(primary)" = "$1" ] || say stray
[ -d "$PGDATA" ] || say cloning
state=$(timeout 5 psql -XAtF ' ' -c "
  SELECT pg_is_in_recovery(), current_setting('default_transaction_read_only'), system_identifier,
    timeline_id, coalesce(pg_last_wal_receive_lsn(), 'FFFFFFFF/0')
  FROM pg_control_system(), pg_control_checkpoint()") || say down
set -- $state

if is_primary; then
  [ "$1" = f ] || say standby
  [ "$2" = off ] || say read-only
  problem=$(sql <<'END'
SELECT CASE
  WHEN current_setting('synchronous_standby_names') <> '' AND current_setting('synchronous_commit') NOT IN ('off', 'local')
      AND NOT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state IN ('sync', 'quorum'))
    OR bool_or(wait_event = 'SyncRep' AND query_start < now() - interval '1 minute') THEN 'unconfirmed'
  WHEN count(*) > current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int THEN 'crowded'
  END
FROM pg_stat_activity WHERE backend_type = 'client backend';
END
  ) || say down
  [ -z "$problem" ] || say "$problem"
  [ "$(df --output=avail --block-size=1M /data | tail -n 1)" -ge 32 ] || say full
  exit
fi

# Only the primary knows whether a replica follows it: a receiver that fails says "streaming" too.
[ "$1" = t ] || say diverged
ask_primary -v slot="member_$MEMBER" -v system="$3" -v timeline="$4" -v received="$5" <<'END' || say no-answer
SELECT CASE
  WHEN pg_is_in_recovery() THEN 'no-answer'
  WHEN system_identifier <> :system OR timeline_id < :timeline THEN 'diverged'
  WHEN state = 'streaming' AND replay_lag > '1 minute' THEN 'lagging'
  WHEN state = 'streaming' THEN
    coalesce((SELECT 'primary-leaving' FROM pg_stat_activity WHERE application_name = 'leaving' AND usesysid = 10 LIMIT 1), '')
  WHEN state IS NOT NULL THEN 'waiting'
  WHEN wal_status = 'lost' OR substr(pg_walfile_name(:'received'::pg_lsn + 1), 9) <
    (SELECT min(substr(name, 9)) FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}$') THEN 'lost'
  ELSE 'waiting' END
FROM pg_control_system() CROSS JOIN pg_control_checkpoint()
  LEFT JOIN pg_replication_slots ON slot_name = :'slot'
  LEFT JOIN pg_stat_replication ON pid = active_pid;
END
