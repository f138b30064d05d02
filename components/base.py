"""How components are declared.

kfp runs a component's body on its own, without the module around it, so each body imports what it
needs. Settings arrive as JSON text, because kfp turns the integers of a dictionary into floats.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

from kfp import dsl

from nhg_core import __version__

DEFAULT_IMAGE = f"nhg:{__version__}"


def component(function: Callable[..., Any]) -> Any:
    """Declare a function as a Kubeflow component that runs in NHG's image."""
    declared = dsl.component(
        function,
        base_image=DEFAULT_IMAGE,
        install_kfp_package=False,  # the image holds NHG and kfp already
        artifact_previews=False,  # they are for files, and warn about every output that is a folder
    )
    # That adds a flag at the end, where a local run expects the function's name.
    arguments = declared.component_spec.implementation.container.args
    arguments.insert(0, arguments.pop())
    return declared


def renamed(original: Any, name: str) -> Any:
    """The same component under another name, which becomes its task's key and display name.

    `set_display_name` changes only the latter, and Kubeflow 2.5 then loses the task's outputs.
    """
    other = copy(original)
    other.component_spec = replace(original.component_spec, name=name)
    return other
