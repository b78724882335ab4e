{{ kudo.backup_functions() }}
cd /backups
lock_backups
delete_backup "$NAME"
