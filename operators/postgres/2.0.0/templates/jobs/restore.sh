# Each database is loaded beside the live one. Only when all are whole do they change places, in one
# transaction with the roles. pg_restore sets a database's own properties only under its own name, so
# an empty copy in the scratch server gets them, and SQL that repeats them is made from its catalog.
{{ kudo.backup_functions() }}
{% include "jobs/scratch.sh" %}
set -o pipefail
export PGUSER=postgres
target() { sql -d template1 "$@"; }

# An error goes into the Instance's status, and all but its first line may quote rows.
briefly() { "$@" > /dev/null 2> /tmp/errors || fail "$(grep -m 1 -i 'error\|fatal' /tmp/errors | cut -c -300)"; }

describe_roles() {
  if [ -f roles.sql ]; then
    briefly scratch -f <(grep -vxF 'CREATE ROLE postgres;' roles.sql)
  else # A backup of 1.x has only their names.
    scratch -c 'CREATE TEMP TABLE role (name name)' -c '\copy role FROM roles CSV' -f - <<'END'
SELECT format('CREATE ROLE %I', name) FROM role \gexec
END
  fi
  scratch >> /tmp/create.sql <<'END'
{% include "sql/create-roles.sql" %}
END
  [ -f roles.sql ] || return 0
  {
    scratch -c "SELECT format('SELECT %L::name[] AS restored \gset', array_agg(rolname)) FROM pg_roles WHERE oid >= 16384"
    cat <<'END'
{% include "sql/reset-roles.sql" %}
END
    grep -vxFf <(scratch -c "SELECT format('CREATE ROLE %I;', rolname) FROM pg_roles") roles.sql
    echo 'SELECT statement FROM logins \gexec'
  } >> /tmp/swap.sql
}

describe_database() {
  pg_restore --create --list "$1.dump" |
    grep -E '^[0-9]+; [0-9]+ [0-9]+ (DATABASE|(ACL|COMMENT) - DATABASE) ' > /tmp/list
  PGCHANNELBINDING=disable briefly pg_restore -h /scratch -d template1 --exit-on-error --no-tablespaces \
    --create --clean --if-exists --use-list=/tmp/list "$1.dump"
  scratch -v name="$(cat "$1.name")" -v number="$1" <<'END'
{% include "sql/describe-database.sql" %}
END
}

load_database() {
  briefly pg_restore --exit-on-error --no-tablespaces --dbname="kudo new $1" "$1.dump"
  [ ! -f "$1.sql" ] || briefly sql -d "kudo new $1" -f "$1.sql"
  briefly sql -d "kudo new $1" -c ANALYZE
}

tidy() {
  target <<'END'
{% include "sql/tidy.sql" %}
END
}

# The live databases share the volume. Returns when less than an eighth of it, or 2 GB, is left.
while_there_is_room() {
  target > /dev/null 2>&1 <<'END' || :
COPY (SELECT WHERE false) TO PROGRAM 'df -m --output=size,avail . | awk "NR == 2 { exit \$2 < \$1 / 8 && \$2 < 2048 }"' \watch 0.1
END
}

cd /backups
lock_backups
[ "$NAME" ] || fail "There is no last good backup. Name one of:" $(list_backups)
require_backup "$NAME"
cd "./$NAME"
sha256sum --check --quiet --strict .sums || fail "The backup $NAME is corrupt."
numbers=$(ls | sed -n 's/\.dump$//p')

start_scratch -c ssl=off -c shared_buffers=128MB -c huge_pages=off
describe_roles
for number in $numbers; do describe_database "$number"; done

tidy
briefly target -f /tmp/create.sql
(for number in $numbers; do load_database "$number"; done) &
loading=$!
while_there_is_room &
wait -n -p ended
if [ "$ended" != $loading ]; then
  kill $loading
  tidy
  fail "The volume has no room for the backup beside the live data. Raise storage."
fi

# A rename holds off new sessions, and waits five seconds for the others to end.
target -f /tmp/evict.sql -f - > /dev/null <<'END' &
SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE datid IN (SELECT oid FROM replaced) \watch 0.2
END
briefly target --single-transaction -f /tmp/swap.sql
echo "The backup $NAME is whole, and has been restored into $PGHOST."
