"""Laying out and writing what `nhg_core.evaluation` has computed: folders, HTML, tables and text.

Start at `run_folder.write_run` for a run, and at `study_folder.write_study` for a study.
"""
