"""Files and folders, on disk or in a bucket.

Start at `folders.FolderFormat`, which writes and reads a folder whole or not at all.
`text_files.iter_lines` reads the text files that users bring.
"""
