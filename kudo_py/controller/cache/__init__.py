"""In-memory copies of cluster objects, which watches keep current.

`informer` has the store and `watches` the watch that feeds it. The other modules each use them for
one kind or purpose.
"""
