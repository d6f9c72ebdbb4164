"""Serve the web game. This is `coev play`, and takes the same options."""

import sys

from coev.cli import main

if __name__ == "__main__":
    main(["play", *sys.argv[1:]])
