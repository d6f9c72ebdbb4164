"""`coev llm master`, as a script."""

import sys

from coev.cli import main

if __name__ == "__main__":
    main(["llm", "master", *sys.argv[1:]])
