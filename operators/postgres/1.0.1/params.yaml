apiVersion: kudo.dev/v1beta1
parameters:
  - name: storage
    description: The size of each member's volume. It can grow, and cannot shrink.
    immutable: false
