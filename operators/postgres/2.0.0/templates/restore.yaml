# Restores into the primary or, to verify a backup, into the Job's own scratch server.
{% from "_job.j2" import backups, job %}
{% set whole_copy = {"volumeClaimTemplate": {"spec": kudo.claim_spec(params.storage, params.storageClass)}} %}
{{ job(
  "restore.sh",
  {
    "NAME": inputs.backup or outputs.lastBackupName,
    "POSTGRESQL_CONF": config.postgresql(),
    "PGHOST": cluster.primary_pod() ~ "." ~ cluster.service.members if args.live else "/scratch",
    "PGCHANNELBINDING": "require" if args.live else "disable",
    "PGOPTIONS": config.admin_options,
  },
  {"backups": backups, "scratch": {"emptyDir": {}} if args.live else {"ephemeral": whole_copy}},
  password={"name": cluster.secret("postgres"), "key": "password"} if args.live else none,
  is_single=not args.live,
) }}
