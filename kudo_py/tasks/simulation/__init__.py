"""Works out what a plan would do, without a cluster."""
