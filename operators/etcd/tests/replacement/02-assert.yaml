# Now it is the only one down, but it has another cluster's data, which may be the right data.
apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: db
status:
  outputs: {leader: db-3-0}
