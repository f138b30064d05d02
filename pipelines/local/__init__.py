"""Running a compiled pipeline on this machine. Start at `runner`."""
