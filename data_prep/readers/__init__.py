"""File formats, each read into rows."""
