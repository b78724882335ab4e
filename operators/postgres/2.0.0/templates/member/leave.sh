# A primary whose pod is deleted, as in a drain, waits a while for a replica to take over. The
# replicas see the session named `leaving`, and the trigger primary-leaving starts a switchover.
. /scripts/common.sh

may_be_relieved() {
  [ -f "$PGDATA/standby.signal" ] ||
    [ "$(sql -c "SELECT count(*) > 0 FROM pg_stat_replication WHERE usename = 'kudo_replication'")" = t ]
}

is_primary || exit 0
PGAPPNAME=leaving sql -c "SELECT pg_sleep(45)" > /dev/null 2>&1 &
for _ in $(seq 45); do
  is_primary && may_be_relieved || break
  sleep 1
done
