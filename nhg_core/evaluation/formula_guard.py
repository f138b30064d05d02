"""The guard that keeps a spreadsheet from running a cell of our CSV files as a formula."""

import re

# Leading quotes count, so that `unguarded` is exact. The report's script uses this pattern too.
FORMULA = r"^[' ]*[-=+@\t\r\n＝＋－＠]"


def guarded(cell: str) -> str:
    """The cell, with a quote in front if a spreadsheet would take it for a formula."""
    return f"'{cell}" if re.match(FORMULA, cell) else cell


def unguarded(cell: str) -> str:
    """The cell as it was before `guarded`."""
    return cell[1:] if cell.startswith("'") and re.match(FORMULA, cell) else cell
