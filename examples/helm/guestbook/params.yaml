# The defaults are those of the chart's values.yaml.
apiVersion: kudo.dev/v1beta1
parameters:
  - name: image
    type: map
    chartValue: image
    required: false
  - name: greeting
    description: The first line of the page.
    type: string
    chartValue: greeting
    required: false
  - name: storage
    description: The size of the volume.
    type: string
    chartValue: storage
    required: false
  - name: auth
    type: map
    chartValue: auth
    required: false
  - name: global
    type: map
    chartValue: global
    required: false
  - name: auth.password
    type: string
    secret: true
    chartValue: auth.password
    required: false
