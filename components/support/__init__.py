"""What the components' bodies call."""
