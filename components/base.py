"""How components are declared.

kfp runs a component's body on its own, without the module around it, so each body imports what it
needs. Settings arrive as JSON text, because kfp turns the integers of a dictionary into floats.
"""

from collections.abc import Callable
from typing import Any

from kfp import dsl

from nhg_core import __version__

DEFAULT_IMAGE = f"nhg:{__version__}"


def component(function: Callable[..., Any]) -> Any:
    """Declare a function as a Kubeflow component that runs in NHG's image."""
    return dsl.component(
        function,
        base_image=DEFAULT_IMAGE,
        install_kfp_package=False,  # the image holds NHG and kfp already
        artifact_previews=False,  # they are for files, and warn about every output that is a folder
    )
