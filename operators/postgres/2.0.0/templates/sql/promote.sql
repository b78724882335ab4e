-- Makes this member take writes, with a slot for each replica and for no other member.
SELECT pg_promote(true, 3600) WHERE pg_is_in_recovery();
\set slots '{ {{- cluster.replicas() | map("regex_replace", "^", "member_") | join(",") -}} }'
SELECT pg_create_physical_replication_slot(slot, true) FROM unnest(:'slots'::name[]) slot
  WHERE slot NOT IN (SELECT slot_name FROM pg_replication_slots);
-- A removed member that still runs takes its slot again at once. Only after a second failure does it pause.
\set surplus 'pg_replication_slots WHERE slot_name ~ ''^member_[0-9]$'' AND slot_name <> ALL (' :'slots' ')'
SELECT pg_terminate_backend(active_pid, 5000), pg_sleep(0.2) FROM :surplus;
SELECT pg_terminate_backend(active_pid, 5000), pg_drop_replication_slot(slot_name) FROM :surplus;
