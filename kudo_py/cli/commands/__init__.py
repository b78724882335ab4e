"""The commands. Each has a module or a package of its name, with the code that only it uses."""
