"""A template of custom resources whose health the tests decide."""

V = [{"name": "v", "default": "1"}]
WIDGETS = """
    apiVersion: {{ namespace }}.example.com/v1
    kind: Widget
    metadata: {name: db}
    spec: {v: "{{ params.v }}"}
    ---
    apiVersion: v1
    kind: Namespace
    metadata:
      name: {{ namespace }}-widgets
    ---
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: widgets.{{ namespace }}.example.com
    spec:
      group: {{ namespace }}.example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
                status:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {observedGeneration: {type: integer}}
    """
