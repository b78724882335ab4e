# Restarts the server if a setting needs that. Prints why, if it is not yet running as configured.
. /scripts/common.sh

keep_limits
pending=$(sql -c "SELECT count(*) FROM pg_file_settings WHERE error IS NOT NULL")
[ "$pending" = 0 ] || stop_server
[ ! -s /tmp/limits.conf ] || echo "It has yet to replay the primary's lower limits."
