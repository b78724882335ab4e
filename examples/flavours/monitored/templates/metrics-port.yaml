spec:
  ports: [{name: metrics, port: 9104}]
