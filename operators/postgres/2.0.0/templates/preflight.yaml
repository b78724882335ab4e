# Before any member is touched, a scratch server starts with the new image, settings and certificate.
{% from "_job.j2" import job %}
{% set major = "" if cluster.is_afresh() else outputs.major %}
{% set tagged = params.image.split("@")[0] | regex_find(":([0-9]+)[^/]*$") %}
{% set refusal = "The data is PostgreSQL " ~ major ~ "'s, which another major version cannot read. "
  ~ "Set the image back. For a major upgrade, restore a backup into a new install with startAfresh." %}
{% if major | int and tagged and tagged != major %}
{{ fail(refusal) }}
{% elif "alpine" in params.image.split("/")[-1] %}
{{ fail("Alpine's images sort text differently, and lack programs that the plans use. Choose one based on Debian.") }}
{% elif cluster.primary() > params.replicas %}
{{ fail("Member " ~ cluster.primary() ~ " is the primary, so it cannot be removed. Run switchover first.") }}
{% elif previous and major and not outputs.system and cluster.is_strict() %}
{{ fail("The members of 1.x have no TLS. Upgrade without `access`, and set it to strict afterwards.") }}
{% endif %}
{{ job(
  "preflight.sh",
  {"MAJOR": major, "REFUSAL": refusal, "POSTGRESQL_CONF": config.postgresql()},
  {"scratch": {"emptyDir": {}}, "tls": cluster.tls_volume},
  resources={"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": params.resources.get("limits", {})},
  init=[{"name": "exporter", "image": params.exporterImage, "args": ["--version"]}] if params.metrics else [],
  is_single=true,
) }}
