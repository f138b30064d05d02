"""The `nhg` command. Start at `main`. Commands import heavy libraries only when they run."""
