"""Reading users' files. A format yields tables of rows, and an adapter says what the rows mean.

- Formats: `csv`, `json`, `xlsx`, `parquet`, `feeds` and `reuters`, each a line of
  `detect.FORMATS`, and `hugging_face`. `tables` defines what they yield, and `header`
  finds a table's header.
- Adapters: `articles` for training, `bodies` for generation, `headline_rows` for a check, and
  `sheets` for a review.
- Columns: `columns` finds them by name or number, `column_contents` checks that against their
  first rows, and `dates` reads dates.
- Whole inputs: `listing` lists their files, `unpacking` opens zip and tar files, `stories`
  reads a story a file, and `shards` cuts an input into the job's units of work.

Start at `tables`. The entry points are `shards.read_archive` and `bodies.read_bodies`.
"""
