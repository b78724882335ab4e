"""`python -m kudo_py` is the `kudo` command."""

from kudo_py.cli import main

if __name__ == "__main__":
    main()
