"""Put the page, the API and the release together, and run them."""

import logging
import socket
import traceback
from collections.abc import Sequence
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from regscore.database import Database
from regscore.errors import InputError, LimitError, RegscoreError, StoreError
from regscore.serve.api import api_routes
from regscore.serve.files import release_files
from regscore.serve.hosts import KnownHosts
from regscore.serve.page import page_routes
from regscore.serve.schemas import first_fault
from regscore.serve.service import Service
from regscore.version import VERSION

_MAX_HEAD_BYTES = 1 << 20  # an address can list every gene of a genome
_SHUTDOWN_SECONDS = 3


def make_app(
    db: Database,
    hgnc: Path | None = None,
    beside: Sequence[str | Path] = (),
    host_names: Sequence[str] | None = (),
) -> FastAPI:
    """The app answers to addresses, to localhost and to `host_names`; with None, to any name."""
    about, service = db.store.about, Service(db, hgnc, beside)
    app = FastAPI(
        title=f"regscore: {about.name} ({about.assembly})",
        version=VERSION,
        # These two pages load scripts from another host, and traces would hold patients' variants.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={RegscoreError: _refusal, RequestValidationError: _refusal},
    )
    if host_names is not None:
        app.add_middleware(KnownHosts, names=host_names)
    files = release_files(db.store)
    app.include_router(api_routes(service))
    app.include_router(page_routes(service, files))
    if files:
        app.mount("/", files.shared())
    return app


async def _refusal(request: Request, error: Exception) -> JSONResponse:
    status, message = 413 if isinstance(error, LimitError) else 400, str(error)
    if isinstance(error, RequestValidationError):
        message = first_fault(error.errors())
    elif isinstance(error, StoreError):  # its message names the server's own paths
        logging.getLogger(__name__).warning(message)
        status, message = 503, "the database is damaged or was rebuilt; see the server's log"
    return JSONResponse({"detail": message}, status)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        message = f"cannot listen on {host}, port {port} ({error.strerror}); choose another"
        raise InputError(message) from None
    # Connections inherit this. Without it, each answer waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(app: FastAPI) -> uvicorn.Server:
    """A server that logs no request, since an address may name a patient's variant or disease."""
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        h11_max_incomplete_event_size=_MAX_HEAD_BYTES,
        access_log=False,
        log_level="warning",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    logging.getLogger("uvicorn.error").addFilter(_without_values)
    return uvicorn.Server(config)


def _without_values(record: logging.LogRecord) -> bool:
    """Log where a bug struck, but not its message, which may quote the upload."""
    if record.exc_info and (error := record.exc_info[1]):
        frames = "".join(traceback.format_tb(error.__traceback__))
        record.exc_info, record.exc_text = None, f"{frames}{type(error).__name__}"
    return True
