"""Systems that the parts of `EncoderDecoder` cannot compose, one to a module.

`model.system` names a module, with hyphens for underscores. `system_class` finds its class.
"""

from importlib import import_module
from inspect import isabstract, isclass
from pkgutil import iter_modules
from typing import Any

from nhg_core.errors import InputError


def system_names() -> list[str]:
    """List the values of `model.system`, without importing any module."""
    return sorted(module.name.replace("_", "-") for module in iter_modules(__path__))


def system_class(name: str) -> Any:
    """Return the one public `HeadlineModel` class that a system's module defines.

    Imported and abstract classes do not count, nor those whose names start with an underscore.
    """
    from nhg_core.models.interface import HeadlineModel  # which loads torch

    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    classes = {
        value
        for key, value in vars(module).items()
        if isclass(value) and value.__module__ == module.__name__ and not key.startswith("_")
    }
    networks = [cls for cls in classes if issubclass(cls, HeadlineModel)]
    complete = [cls for cls in networks if not isabstract(cls)]
    if len(complete) == 1:
        return complete[0]
    if complete:
        names = ", ".join(sorted(cls.__name__ for cls in complete))
        raise InputError(
            f"{module.__name__} defines several networks ({names}): "
            "start the names of all but the system's own with an underscore"
        )
    lacking = sorted({method for cls in networks for method in cls.__abstractmethods__})
    remedy = f"implement {', '.join(lacking)}" if lacking else "see docs/systems.md"
    raise InputError(f"{module.__name__} defines no complete subclass of HeadlineModel: {remedy}")
