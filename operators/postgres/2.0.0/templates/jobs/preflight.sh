{% include "jobs/scratch.sh" %}
major=$(postgres -V | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
[ "$major" = "${MAJOR:-$major}" ] || fail "$REFUSAL"
[ "$major" -ge 14 ] || fail "This is PostgreSQL $major, and the package needs 14 or later."
getconf GNU_LIBC_VERSION > /dev/null || fail "The image has no GNU C library. Choose one based on Debian."

start_scratch
scratch -c "SELECT pg_create_physical_replication_slot('needed_by_replicas')" > /dev/null
