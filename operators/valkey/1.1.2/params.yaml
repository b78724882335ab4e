apiVersion: kudo.dev/v1beta1
parameters:
  - name: storage
    description: The size of the primary's volume. It can grow, and cannot shrink.
    immutable: false
