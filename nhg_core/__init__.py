"""The library behind NHG: text, scoring, models, training, decoding, storage and reports."""

import os

__version__ = "0.2.0"

# On a GPU torch would build some kernels with Triton on first use, which takes a C compiler.
# It reads this when it is imported.
os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")
