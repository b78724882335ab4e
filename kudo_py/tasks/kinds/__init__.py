"""The task kinds. Each is one module or folder."""
