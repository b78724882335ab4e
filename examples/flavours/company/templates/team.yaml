spec:
  template:
    metadata:
      labels: {team: "{{ params.team }}"}
