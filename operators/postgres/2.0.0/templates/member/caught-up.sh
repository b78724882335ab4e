# Prints this member's number if it can take over from the primary, which is `running` or `demoted`.
# It may be a second behind one that is running, and must have the last write of one that is demoted.
. /scripts/common.sh

when=$1
state=$(ask_primary -F ' ' -c "
  SELECT pg_is_in_recovery(), system_identifier,
    CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END
  FROM pg_control_system()")
set -- $state

if [ "$when" = demoted ]; then
  [ "$1" = t ] || fail "The primary takes writes again. Start a new switchover."
else
  problem=$(sh /scripts/problem.sh "$(primary)")
  [ "${problem#primary-leaving}" = "" ] || fail "It does not follow the primary: $problem"
  sleep 1
fi
[ "$(sql -c "SELECT system_identifier FROM pg_control_system()")" = "$2" ] || fail "It has another cluster's data."
behind=$(sql -c "SELECT '$3' - pg_last_wal_replay_lsn()")
[ "$behind" -le 0 ] || fail "It is $behind bytes behind the primary."
echo "$MEMBER"
