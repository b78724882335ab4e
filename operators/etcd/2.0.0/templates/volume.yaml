# Deleted only for one that is no member, or whose volume is empty. Its StatefulSet makes both anew.
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "data-{{ cluster.pod(item) }}"}}
---
{apiVersion: v1, kind: Pod, metadata: {name: "{{ cluster.pod(item) }}"}}
