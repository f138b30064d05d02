"""Tags, trees and graphs of a source, and the tools that make them.

`annotate.annotate` is the entry point, and fills in a `record.Annotations`.
"""
