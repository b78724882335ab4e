"""What someone needs in order to look into one Instance, with its secrets taken out."""
