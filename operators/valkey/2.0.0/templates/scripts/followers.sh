# Succeeds if the primary serves, and $1 replicas have reported to it in the last ten seconds.
valkey-cli ping | grep -q PONG || { echo "The primary is not serving yet."; exit 1; }
following=$(valkey-cli info replication | grep -c 'state=online,.*lag=[0-9]\b')
[ "$following" -ge "$1" ] || { echo "Only $following of $1 replicas follow the primary."; exit 1; }
