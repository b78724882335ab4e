# Prints how far this replica has got, and its address. A replica that has started anew is empty.
valkey-cli info keyspace | grep -q keys= || { echo "This replica has no data." >&2; exit 1; }
offset=$(valkey-cli info replication | tr -d '\r' | sed -n 's/^master_repl_offset://p')
echo "[$offset, \"$POD_IP\"]"
