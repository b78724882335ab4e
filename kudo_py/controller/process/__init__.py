"""The controller as a process: start-up, kopf, leader election, the webhook and probes."""
