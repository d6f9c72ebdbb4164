"""`coev llm master`, as a script."""

import sys

from coev.bench import run_command

if __name__ == "__main__":
    run_command("llm", "master", *sys.argv[1:])
