apiVersion: kudo.dev/v1beta1
name: etcd
operatorVersion: 1.0.1
extends: {package: ../1.0.0}
customResource: {kind: Etcd, columns: [size], scale: {parameter: size, selector: {app: etcd}}}
