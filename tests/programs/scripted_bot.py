"""Plays the first legal action, logs what it is sent, and at its third turn does what its first argument says."""

import os
import subprocess
import sys
import time

fault, log, turns = sys.argv[1], open(sys.argv[2], "a", buffering=1), 0  # noqa: PTH123, SIM115
child = subprocess.Popen(["sleep", "600"])
print("started", os.getpid(), child.pid, *sys.argv[3:], file=log)
for line in sys.stdin:
    print(line.strip(), file=log)
    command, number, *words = line.split()
    if command == "coev":
        greetings = {"newer": "ready 2", "refuses": "error not my game", "windows": "\ufeffREADY 1 Bot\r"}
        print(greetings.get(fault, "ready 1"), flush=True)
    if command != "turn":
        continue
    reply, turns = f"move {number} {words[1]}", turns + 1
    if turns == 3:
        print("my last words \x1b[31m", file=sys.stderr, flush=True)
        if fault == "dies":
            sys.exit(7)
        time.sleep(600 * (fault == "hangs"))
        while fault in ("chatters", "floods"):
            print("info thinking\n" if fault == "chatters" else "x" * 1000, end="", flush=True)
        faults = {"nonsense": "banana", "illegal": f"move {number} 1", "huge": f"move {number} {'9' * 5000}"}
        reply = (faults | {"wrong game": f"move 99999 {words[1]}"}).get(fault, reply)
    print(f"info fine\r\n\r\n{reply.upper()}\r" if fault == "windows" else reply, flush=True)
time.sleep(600 * (fault == "lingers"))
