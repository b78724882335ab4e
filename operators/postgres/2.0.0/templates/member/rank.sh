# Prints a text that sorts last for the best member to back up: the primary, or else the replica
# that has come furthest. $1 says whether one will do that had stopped following.
. /scripts/common.sh

if is_primary && [ ! -f "$PGDATA/standby.signal" ]; then
  sql <<'END'
SET default_transaction_read_only = off;
SELECT format('GRANT CONNECT ON DATABASE %I TO kudo_replication', datname) FROM pg_database
  WHERE datallowconn AND NOT has_database_privilege('kudo_replication', oid, 'CONNECT') \gexec
SELECT 'primary';
END
else
  [ ! -f /data/stale ] || $1 || fail "It had stopped following the primary. Only a backup with a name will use it."
  sql -c "SELECT to_char(pg_last_wal_replay_lsn() - '0/0', 'FM00000000000000000000')"
fi
