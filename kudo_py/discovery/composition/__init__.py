"""The route `composition`: the tree of objects that an object has created.

`children` says where an object's children may be, `query_cache` reads them, `search` alternates the
two, and `tree` builds the response.
"""
