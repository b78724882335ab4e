"""What a package tells its users about itself. It never holds a secret's default."""
