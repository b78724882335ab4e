apiVersion: kudo.dev/v1beta1
parameters:
  - name: image
    description: The container image to run.
    type: string
    default: nginx:1.27
  - name: replicas
    description: How many pods run it.
    type: integer
    default: 1
