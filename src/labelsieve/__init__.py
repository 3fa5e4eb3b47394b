"""Learn from labels that are partly wrong, and find out which ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labelsieve.errors import InputError

if TYPE_CHECKING:
    from labelsieve import noise, online
    from labelsieve.data import ReadOptions
    from labelsieve.web import write_report
    from labelsieve.workflows import demo, learn

__version__ = "0.1.0"
__all__ = ["InputError", "ReadOptions", "demo", "learn", "noise", "online", "write_report"]

# Imported on first use, so that `labelsieve --help` does not wait for NumPy and Numba.
_HOMES = {"ReadOptions": "data", "demo": "workflows", "learn": "workflows", "write_report": "web"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"labelsieve.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"labelsieve.{name}")
    raise AttributeError(f"module 'labelsieve' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
