# Installs the three files of _config.j2. Prints something if the server must restart for them.
. /scripts/common.sh

install_file() { cat > "/tmp/$1.new"; mv "/tmp/$1.new" "/tmp/$1"; }

# What initdb wrote comes first. It has the locale's own settings, such as that for text search.
printf '%s\n' "include '$PGDATA/postgresql.conf'" "$1" "include 'upstream.conf'" "include 'limits.conf'" |
  install_file postgresql.conf
printf '%s\n' "$2" | install_file pg_hba.conf
printf '%s\n' "$3" | install_file pg_service.conf

if [ -f "$PGDATA/postmaster.pid" ]; then
  keep_limits
  reload
  sql -c "SELECT 'yes' FROM pg_file_settings WHERE error IS NOT NULL LIMIT 1"
fi
