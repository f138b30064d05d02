"""What the components' bodies call. Start at `step`, which every body runs inside."""
