{% include "jobs/scratch.sh" %}
major=$(postgres -V | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
[ "$major" = "${MAJOR:-$major}" ] || fail "$REFUSAL"
[ "$major" -ge 14 ] || fail "This is PostgreSQL $major, and the package needs 14 or later."
getconf GNU_LIBC_VERSION > /dev/null || fail "The image has no GNU C library. Choose one based on Debian."

start_scratch
# A replica that is cloned needs two senders.
[ "$(scratch -c "
  SELECT current_setting('wal_level') <> 'minimal' AND current_setting('max_replication_slots')::int >= {{ params.replicas }}
    AND current_setting('max_wal_senders')::int > {{ params.replicas }}")" = t ] ||
  fail "Replicas need a wal_level above minimal, a slot each, and one more of max_wal_senders than there are of them."
