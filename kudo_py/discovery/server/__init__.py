"""`kudo discovery`: the routes as an aggregated API, behind the API server."""
