"""The task kinds. Each is one module or folder, which ends with its `KIND = TaskKind(...)`."""
