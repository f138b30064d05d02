"""The one exception that stands for a user's mistake, and how programs report it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from nhg_core.console import safe_message

ERROR_PREFIX = "error: "


class InputError(Exception):
    """Bad input or settings. The message names the cause and, where there is one, the remedy."""

    def __init__(self, *args: object) -> None:
        super().__init__(*(safe_message(arg) if isinstance(arg, str) else arg for arg in args))


@contextmanager
def exit_on_input_error() -> Iterator[None]:
    """End the program with one line, and no traceback, on a fault that the user can mend."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (InputError, OSError) as error:
        print(f"{ERROR_PREFIX}{safe_message(str(error))}", file=sys.stderr, flush=True)
        raise SystemExit(1) from None
