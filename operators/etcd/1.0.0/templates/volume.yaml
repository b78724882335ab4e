# Deleted only for one that is not a member, whose data etcd would refuse.
{% from "_cluster.j2" import base %}
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "data-{{ base }}-{{ item }}-0"}}
