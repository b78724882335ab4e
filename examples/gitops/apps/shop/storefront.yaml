apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: storefront
  namespace: shop
spec:
  operatorVersion: {name: site-1.0.0, namespace: kudo-system}
  parameters:
    replicas: 2
    lines: [Welcome, Open every day]
