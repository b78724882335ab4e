apiVersion: v2
name: shop
description: A chart that does most of what a chart can
version: 1.0.0
appVersion: "1.10"
kubeVersion: ">=1.25.0-0"
dependencies:
  - {name: cache, version: 1.0.0, condition: cache.enabled}
