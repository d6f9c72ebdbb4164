"""`coev llm worker`, as a script."""

import sys

from coev.cli import main

if __name__ == "__main__":
    main(["llm", "worker", *sys.argv[1:]])
