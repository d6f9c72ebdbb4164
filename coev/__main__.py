"""`python -m coev` is the `coev` command."""

from coev.cli import main

if __name__ == "__main__":
    main()
