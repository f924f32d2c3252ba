"""Make regscore databases. `compile_forest` offers the inference kernel on its own."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regscore_builder.inference import compile_forest

__all__ = ["compile_forest"]


def __getattr__(name: str) -> Any:
    # Importing the kernel loads numba, which `regscore --help` should not wait for.
    if name == "compile_forest":
        from regscore_builder.inference import compile_forest

        return compile_forest
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
