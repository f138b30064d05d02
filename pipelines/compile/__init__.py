"""What a compiled pipeline tells a cluster, and its export. Start at `placement.configure_task`."""
