"""JSON documents that state their format version: a store's manifest and a model's description."""

import re
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from regscore.errors import StoreError


class Record(BaseModel):
    # Validators are built on first use, which keeps a look-up's start short.
    model_config = ConfigDict(frozen=True, defer_build=True)


Document = TypeVar("Document", bound=Record)

# Every format from 1 up to these is read. A new format may add fields that have defaults; if it
# changes more, `read_document` is where an older document is brought up to date.
NEWEST_FORMATS = {"manifest": 2, "model": 1}


def read_document(kind: str, schema: type[Document], data: bytes, path: str) -> Document:
    """Parse a `manifest` or a `model` that any release wrote, and refuse a later release's."""
    # The version is read first, since a later format need not fit `schema`.
    stated, newest = re.search(rb'"format_version"\s*:\s*(\d{1,9})', data), NEWEST_FORMATS[kind]
    if stated and (version := int(stated[1])) > newest:
        message = f"format {version} is too new: this regscore reads up to format {newest}"
        raise StoreError(f"{message}. Upgrade it", path)
    try:
        document = schema.model_validate_json(data)
    except ValidationError as error:
        reason = error.errors()[0]["msg"]
        raise StoreError(f"damaged, or not a regscore {kind} ({reason})", path) from None
    if not stated or not version:
        raise StoreError(f"damaged, or not a regscore {kind} (it states no format)", path)
    return document
