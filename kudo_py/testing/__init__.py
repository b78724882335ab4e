"""`kudo test`: runs test cases in the format of kuttl."""
