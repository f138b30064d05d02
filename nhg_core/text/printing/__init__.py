"""From a decoded headline to the text that an editor would print."""
