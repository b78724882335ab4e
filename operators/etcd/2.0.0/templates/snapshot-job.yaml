{{ kudo.job(pod.spec({"command": args.command}, [pod.snapshots])) }}
