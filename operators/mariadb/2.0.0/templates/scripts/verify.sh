# Restores the backup $1 to a scratch volume, as the agent would to the real one, and checks it.
source /scripts/lib.sh
source /scripts/backups.sh

lock_backups
require_whole "$1"
if [ -e "./$1/dump.sql" ]; then
  install_new
  start_scratch $NEW
  load_dump "./$1/dump.sql"
else
  unpack_new < "./$1/data.tar.zst"
  start_scratch $NEW
fi
check_tables
stop_scratch
echo "The backup $1 restores, and its tables are sound."
