{{ kudo.job(pod.scratch_server(args.snapshot, "exit"), name=cluster.base ~ "-" ~ args.job) }}
