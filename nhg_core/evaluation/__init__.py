"""Decoding test sets, scoring any named systems on them, and analysing their errors.

Start at `evaluate.evaluate_systems` for a run, and at `study_results.evaluate_study` for a study.
Both give typed records, which `nhg_core.reports` lays out and writes.
"""
