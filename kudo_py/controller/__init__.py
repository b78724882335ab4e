"""The loop that keeps every Instance at its spec: watches, a queue, and `reconcile`.

Each of these imports only from those after it: `process`; the reconcilers `instance` and `typed`;
`runs`, `context`, `values`, `tenant`, `manager`, `metrics`, `cache` and `runtime`.
"""
