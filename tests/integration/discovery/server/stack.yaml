# Someone else's operator. The test plays its controller.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: moodles.learning.example
  annotations:
    platform-as-code/usage: moodle-manual.usage
    platform-as-code/constants: moodle-manual.constants
    platform-as-code/openapispec: moodle-manual.openapi
    platform-as-code/composition: Deployment, Secret, Postgres, Instance
    platform-as-code/provenance: "true"
spec:
  group: learning.example
  scope: Namespaced
  names: {kind: Moodle, plural: moodles}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                plugins: {type: array, items: {type: string}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: moodle-manual
data:
  usage: Name the plugins that you want.
  constants: It listens on port 8080.
  openapi: '{"definitions": {"typedir.MoodleSpec": {"description": "A site."}}}'
