apiVersion: kudo.dev/v1beta1
parameters:
  - name: greeting
    description: What the page says.
    default: hello
  - name: port
    description: The port of the Service.
    type: integer
    default: 80
  - name: hold
    description: Whether the migration waits for the file /data/go.
    type: boolean
    default: false
