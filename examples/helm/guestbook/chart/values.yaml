image:
  repository: busybox
  tag: "1.37"
# The first line of the page.
greeting: Welcome
# The size of the volume.
storage: 1Gi
auth:
  # Random unless it is given.
  password: ""
