# Starts a scratch server just as the real one would start. The arguments are the data's series, and
# then the server's options. It is plain sh, since the image may be anything.
set -eu

for program in bash mariadbd mariadb mariadb-admin mariadb-backup mariadb-check mariadb-install-db \
  mariadb-upgrade mbstream socat zstd tar flock find xargs awk hostname; do
  command -v $program > /dev/null || { echo "The image has no $program. Use docker.io/library/mariadb."; exit 1; }
done
bash -c 'source /scripts/lib.sh; refuse_downgrade_from "$0"' "$1"
shift

# The reason comes last, since the Instance's message keeps only the end.
refuse() { grep -aE "\[ERROR\]|^ERROR|wasn't recognized" /tmp/log | head -n 3; echo "$1"; exit 1; }

/scripts/dbctl initialize
touch /tmp/accounts.sql
bash /scripts/start.sh "$@" > /tmp/log 2>&1 &
until /scripts/dbctl ping > /dev/null 2>&1; do
  kill -0 $! 2> /dev/null || refuse "The server does not start with these settings and this certificate."
  sleep 0.2
done

# The server only warns of a mistyped switch, and turns it off.
! grep -q "wasn't recognized" /tmp/log || refuse "A setting has a wrong value."
/scripts/dbctl sql -e "DO 1" 2>> /tmp/log || refuse "With these settings, the operator cannot log in."
bash -c ': < "/dev/tcp/$HOSTNAME/3306"' 2> /dev/null || refuse "With these settings, clients cannot reach port 3306."
echo "MariaDB $(/scripts/dbctl series) starts with these settings."
