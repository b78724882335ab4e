"""What any control loop needs: a work queue, workers, a clock, logs, events and liveness."""
