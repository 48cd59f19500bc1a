"""Zenoh's own runtime on a config file, as `zenohd --config FILE` runs it."""

import sys

import zenoh

with zenoh.open(zenoh.Config.from_file(sys.argv[1])):
    print("ready")
    sys.stdin.read()
