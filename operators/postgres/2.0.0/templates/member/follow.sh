# Tells this member that member $1 is the primary. Prints what still keeps it from its role.
. /scripts/common.sh

if [ "$(primary)" != "$1" ]; then
  is_primary && was_primary=true || was_primary=false
  point_at "$1"
  if $was_primary; then
    # Once every node routes to the new primary, this sends away the clients that came here meanwhile.
    sleep 2
    stop_server
  elif [ -f "$PGDATA/postmaster.pid" ]; then
    reload
  fi
fi

problem=$(sh /scripts/problem.sh "$1")
if [ "$problem" = lost ]; then
  touch /data/discard
  stop_server
fi
# Room and settings are for the checks to judge. They must not hold up the plan that mends them.
case $problem in full | read-only | unconfirmed | crowded | lagging) ;; *) echo "$problem" ;; esac
