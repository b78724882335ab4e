# With no item it is a rehearsal, into a scratch volume. A member's old data stays beside the new.
{% from "_cluster.j2" import base, peers, url %}
{% from "_job.j2" import job %}
{% set member = item or 0 %}
{% set before %}
name={{ inputs.snapshot | shell_quote }}
[ -f "$name" ] || { echo "There is no snapshot $name. There are:" *; exit 1; }
rm -rf /data/restored
{% endset %}
{% set after %}
cd /data
[ ! -d etcd ] || { rm -rf before-restore; mv etcd before-restore; }
mv restored etcd
{% endset %}
{{ job(
  before,
  [
    "snapshot", "restore", inputs.snapshot, "--data-dir=/data/restored", "--name=m" ~ member,
    "--initial-advertise-peer-urls=" ~ url(member, 2380),
    "--initial-cluster=" ~ peers(range(params.size)),
    "--initial-cluster-token=" ~ name ~ "-" ~ inputs.snapshot,
  ],
  after,
  {"emptyDir": {}} if item is none else {"persistentVolumeClaim": {"claimName": "data-" ~ base ~ "-" ~ item ~ "-0"}},
) }}
