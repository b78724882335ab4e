# Sends the backup $1 to the agent, which does the work, and stops if this Job does.
source /scripts/lib.sh
source /scripts/backups.sh

lock_backups
require_whole "$1"
cd "./$1"

if [ -e dump.sql ]; then
  request=restore-dump file=dump.sql mib=$(du -m --apparent-size dump.sql | cut -f 1)
else
  request=restore-copy file=data.tar.zst mib=$(< unpacked-mib)
fi

# It must not fill the volume under the running server. The margin is for a scratch server's redo log.
needed=$((mib + 128))
free=$(echo free-mib | ask_agent)
((free > needed)) || fail "The restore needs $needed MiB beside the live data, and $free are free. Raise the parameter storage."

{ echo "$request $(stat -c %s $file)"; cat $file; } | ask_agent | tee /tmp/answer || true
grep -qx Restored. /tmp/answer || fail "The restore of $1 did not finish."
