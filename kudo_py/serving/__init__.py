"""What the controller and the discovery server need in order to be called by the API server."""
