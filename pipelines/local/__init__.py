"""Running a compiled pipeline on this machine. Start at `runner.run_locally`."""
