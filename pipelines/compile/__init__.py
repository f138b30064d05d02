"""What goes into a compiled specification, and its export."""
