"""How an object is applied over a live one, whose fields others may own."""
