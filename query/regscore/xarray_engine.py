"""`xarray.open_dataset(DB, engine="regscore")`."""

from collections.abc import Iterable
from typing import Any

import xarray as xr
from xarray.backends import BackendEntrypoint


class RegscoreEngine(BackendEntrypoint):
    description = "Open a regscore database, with coordinates, percentiles and features"
    open_dataset_parameters = ("filename_or_obj", "drop_variables")

    def open_dataset(
        self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None
    ) -> xr.Dataset:
        # xarray imports every engine whenever it opens any file, so this one must load quickly.
        from regscore.lookup.lazy import lazy_dataset
        from regscore.store import Store

        return lazy_dataset(Store(filename_or_obj)).drop_vars(drop_variables or [], errors="ignore")
