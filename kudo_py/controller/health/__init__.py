"""The health of an Instance's objects, where that takes more than the object itself."""
