"""`coev llm worker`, as a script."""

import sys

from coev.bench import run_command

if __name__ == "__main__":
    run_command("llm", "worker", *sys.argv[1:])
