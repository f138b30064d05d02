"""From articles to printable headlines. Start at `headline_generator`."""
