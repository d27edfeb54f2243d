"""The training loop, and the subprocess that runs it."""
