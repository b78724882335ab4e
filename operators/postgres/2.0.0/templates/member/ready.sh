# Whether the Services may send clients here. While the primary is away, a replica stays as it was.
. /scripts/common.sh

if is_primary; then exec pg_isready -q; fi
problem=$(sh /scripts/problem.sh "$(primary)")
case $problem in
  "" | lagging | primary-leaving) rm -f /data/stale ;;
  waiting | lost | diverged) touch /data/stale; fail "It does not follow the primary: $problem" ;;
  no-answer) [ ! -f /data/stale ] ;;
  *) fail "$problem" ;;
esac
