apiVersion: kudo.dev/v1beta1
name: mariadb
operatorVersion: 1.0.1
extends: {package: ../1.0.0}
customResource: {kind: MariaDB, columns: [database]}
