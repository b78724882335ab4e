"""The ports and certificates by which the API server calls the controller and discovery server."""
