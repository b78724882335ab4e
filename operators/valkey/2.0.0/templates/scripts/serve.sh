# Runs a server. The password goes in hexadecimal, so that any character is safe in it.
password=$(printf %s "$REDISCLI_AUTH" | od -An -v -tx1 | tr -d '\n' | sed 's/ /\\x/g')
exec valkey-server /etc/valkey/valkey.conf "$@" - <<END
requirepass "$password"
primaryauth "$password"
END
