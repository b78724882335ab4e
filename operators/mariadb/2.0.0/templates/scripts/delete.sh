# Deletes the backup $1.
source /scripts/lib.sh
source /scripts/backups.sh

lock_backups
delete_backup "$1"
