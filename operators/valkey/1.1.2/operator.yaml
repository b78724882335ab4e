apiVersion: kudo.dev/v1beta1
name: valkey
operatorVersion: 1.1.2
appVersion: 8.1.1
extends: {package: ../1.1.1}
