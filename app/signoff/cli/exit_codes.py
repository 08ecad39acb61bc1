"""Scripts depend on these: see docs/command-line.md."""

OK = 0
FAILED = 1
USAGE = 2
DENIED = 3
CRASHED = 70
INTERRUPTED = 130
BROKEN_PIPE = 141
