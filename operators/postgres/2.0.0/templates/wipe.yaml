{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: "{{ cluster.member(item) }}"}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "data-{{ cluster.pod(item) }}"}}
