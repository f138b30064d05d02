"""The one Beam job that every corpus goes through.

It reads input shards into batches and extracts their pairs (`extraction`), decides the splits and
duplicates (`selection`), may annotate (`annotating`), and writes output shards (`writing`).
`graph` joins these steps, and the entry point is `runner.run_job`.
"""
