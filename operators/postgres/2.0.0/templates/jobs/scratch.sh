# Starts a server that only this pod can reach, with the members' settings and any further options.
start_scratch() {
  initialise -D /scratch/data --no-sync
  printf '%s\n' "$POSTGRESQL_CONF" >> /scratch/data/postgresql.conf
  pg_ctl start -D /scratch/data --silent --log=/scratch/log --options="-k /scratch -h '' -c fsync=off \
    -c hba_file=/scratch/data/pg_hba.conf -c archive_mode=off -c synchronous_standby_names= -c logging_collector=off $*" ||
    fail "$(tail -n 5 /scratch/log)"
}
scratch() { PGCHANNELBINDING=disable sql -h /scratch -U postgres -d template1 "$@"; }
