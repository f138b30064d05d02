"""Telling a team's tools about a run: `mlflow_run` as it goes, and `webhook` when it ends.

Neither can fail a run, or hold it up for long.
"""
