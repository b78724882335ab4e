"""What an object has made, all the way down.

`leads` says where to look below an object, `holdings` reads, `search` takes the two in turn, and
`tree` draws up the reply.
"""
