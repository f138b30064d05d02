"""Fast forms of torch's own operations, one to a module. They know nothing of headlines."""
