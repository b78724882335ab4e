# What the scripts share. A member's volume holds these folders:
#   etcd            what the server runs on
#   staged-NAME     a new cluster that is being prepared, and can still be thrown away
#   next            what replaces `etcd` at once, whatever happens (see `supervise`)
#   before-restore  what was last replaced
set -euo pipefail
PATH=$PATH:/tools

die() { echo "$*" >&2; exit 1; }

# etcdctl without its log, which would crowd the error out of a plan's message.
ctl() { { etcdctl "$@" 2>&1 >&3 | { grep -v '^{' || :; } >&2; } 3>&1; }

metrics() { wget -T 5 -qO- http://127.0.0.1:2381/metrics; }

free_bytes() { echo $(($(stat -f -c "%a * %S" /data))); }

# Whether the member's data is, or is about to be, what was staged under this name.
has_origin() { grep -qsxF "$1" /data/next/origin /data/etcd/origin; }

# The rename decides a race with whatever deletes the folder, such as the end of a cancelled run.
commit() {
  echo "$1" > "/data/staged-$1/origin"
  sync "/data/staged-$1"/* "/data/staged-$1"
  mv -T "/data/staged-$1" /data/next
  sync /data
}

# Why a call of etcdctl failed, from what it left in /data/answer.
refusal() { grep -o 'desc = .*' /data/answer | tail -n 1 | cut -c 1-400; }

# Starts a server for a Job, and returns once it answers. If it stops, the script fails with its reason:
# the first line that is not part of the log, or else the log's last.
start_scratch_server() {
  trap 'die "etcd stopped: $({ grep "^[^{]" /data/log || tail -n 1 /data/log | sed "s/.*\"msg\"://"; } | head -n 1 | cut -c 1-400)"' USR1
  (etcd "$@" > /data/log 2>&1 || :; kill -USR1 $$) &
  etcdctl --command-timeout="$PATIENCE" get health > /data/answer 2>&1 &
  wait $! || die "etcd does not answer on 127.0.0.1: $(refusal)"
}
