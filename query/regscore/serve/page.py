"""The web page, and the routes that only it calls."""

from typing import IO, Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from regscore.io.variants.reader import open_variants
from regscore.pages import render
from regscore.rank import Filters
from regscore.rank.filters import INHERITANCE
from regscore.rank.offers import offered_frequencies
from regscore.rank.pedigree import affected_children
from regscore.rank.report import PROFILES, report_html
from regscore.rank.view import View, viewed
from regscore.rank.write import saved_table
from regscore.serve.api import (
    MAX_SMALL_BODY_BYTES,
    MAX_UNPACKED_BYTES,
    MAX_UPLOAD_BYTES,
    MEDIA_TYPES,
    NOT_CACHED,
    pedigree_in,
)
from regscore.serve.bodies import with_body
from regscore.serve.files import ReleaseFiles
from regscore.serve.search import search_html
from regscore.serve.service import Service

HEAD_BYTES = 8 << 20  # how much of a file the page sends to learn of its samples and fields


def page_routes(service: Service, files: ReleaseFiles | None) -> APIRouter:
    router, store = APIRouter(include_in_schema=False), service.db.store

    @router.api_route("/", methods=["GET", "HEAD"])
    def page(request: Request) -> HTMLResponse:
        text = render(
            "regscore.serve",
            "page.html",
            ["tables.js", "requests.js", "search.js", "form.js", "results.js"],
            about=store.about,
            defaults=Filters(),
            kinds=INHERITANCE,
            has_ids=service.genes.has_ids,
            max_upload=MAX_UPLOAD_BYTES,
            head_bytes=HEAD_BYTES,
            published=files.entry_points() if files else [],
            paths=request.app.openapi()["paths"],
        )
        return HTMLResponse(text)

    @router.get("/page/search")
    def search(text: str) -> HTMLResponse:
        return HTMLResponse(search_html(service, text), headers=NOT_CACHED)

    @router.post("/page/header")
    async def header(request: Request, name: str = "upload", ped: str = "") -> dict[str, Any]:
        """What the form can offer for the file that starts with the body."""

        def offers(body: IO[bytes]) -> dict[str, Any]:
            pedigree = pedigree_in(ped) or {}
            with open_variants(body, name, MAX_UNPACKED_BYTES) as file:
                fields, preferred = offered_frequencies(store, file)
            likely = affected_children(file.samples, pedigree) or file.samples
            return {
                "samples": file.samples,
                "sample": likely[0] if len(likely) == 1 else None,
                "frequency_fields": fields,
                "frequency_field": preferred,
            }

        return await with_body(request, MAX_SMALL_BODY_BYTES, offers, service.long_jobs)

    @router.get("/page/rankings/{key}")
    def shown(
        key: str, view: Annotated[View, Depends()], format: Literal["page", "html", "tsv"] = "page"
    ) -> Response:
        if not (ranking := service.shelf.get(key)):
            raise HTTPException(410, "this ranking is no longer held; rank the file again")
        ranking = viewed(ranking, view)
        if format == "tsv":
            return StreamingResponse(saved_table(ranking), 200, NOT_CACHED, MEDIA_TYPES["tsv"])
        text = report_html(ranking, PROFILES if format == "html" else None, view)
        return HTMLResponse(text, headers=NOT_CACHED)

    @router.delete("/page/rankings/{key}", status_code=204)
    def forget(key: str) -> None:
        service.shelf.drop(key)

    return router
