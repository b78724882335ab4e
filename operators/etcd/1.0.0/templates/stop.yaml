{% from "_cluster.j2" import base %}
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: "{{ base }}-{{ item }}"}}
