{% from "_common.j2" import job %}
{% set script %}
set -- */sum
[ -e "$1" ] || { echo "There is no backup."; exit 1; }
for sum; do
  (cd "${sum%/sum}" && sha256sum --check --quiet --strict sum) || { echo "The backup ${sum%/sum} is corrupt."; exit 1; }
done
echo "All $# backups are whole."
{% endset %}
{{ job(script, "") }}
