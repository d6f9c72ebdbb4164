"""Serve the web game. This is `coev play`, and takes the same options."""

import sys

from coev.bench import run_command

if __name__ == "__main__":
    run_command("play", *sys.argv[1:])
