{% from "_cluster.j2" import member, pod %}
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: "{{ member(item) }}"}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "data-{{ pod(item) }}"}}
