"""Changes that the API server does not make in place. `tasks/replacing.py` is the way in."""
