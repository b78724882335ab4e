"""What goes on inside one step: its tries, items, quorum, commands and logs."""
