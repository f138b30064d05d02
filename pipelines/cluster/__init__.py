"""Runs and schedules on a Kubeflow cluster. Start at `job.compiled_job` and `client.Server`."""
