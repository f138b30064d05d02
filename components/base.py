"""How components are declared.

kfp runs a component's body on its own, without the module around it, so each body imports what it
needs. Settings arrive as JSON text, because kfp turns the integers of a dictionary into floats.
"""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from kfp import dsl

from nhg_core import __version__

DEFAULT_IMAGE = f"nhg:{__version__}"

# The image holds NHG and kfp already: nothing is installed at run time.
component = partial(dsl.component, base_image=DEFAULT_IMAGE, install_kfp_package=False)


def renamed(original: Any, name: str) -> Any:
    """The same component under another name, which becomes its task's key and display name.

    `set_display_name` changes only the latter, and Kubeflow 2.5 then loses the task's outputs.
    """
    other = copy(original)
    other.component_spec = replace(original.component_spec, name=name)
    return other
