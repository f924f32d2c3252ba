"""The JSON API: each route is one call of what the commands use."""

import io
from dataclasses import asdict
from functools import cache
from itertools import chain
from typing import IO, Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from regscore.errors import InputError, LimitError
from regscore.explain import explain
from regscore.explain.profile import profile_svg
from regscore.genes.names import read_gene_list
from regscore.genome.intervals import Intervals
from regscore.inspect.info import describe
from regscore.io.results import json_array, json_rows
from regscore.io.streams import open_bytes
from regscore.lookup.columns import score_columns
from regscore.lookup.regions import region_frames
from regscore.lookup.targets import intervals_of, parse_target, parse_variant
from regscore.rank import rank_variants, read_pedigree
from regscore.rank.pedigree import Pedigree
from regscore.rank.report import REPORT_ROWS, report_html
from regscore.rank.write import ROWS_IN_A_PART, render
from regscore.serve.bodies import with_body
from regscore.serve.schemas import Allele, Alleles, Answer, RankOptions, body_of, parse_json
from regscore.serve.service import Service
from regscore.store import Store

# A genome's VCF has about 5 million variants: 1 GB of text, and 200 MB as gzip.
MAX_UPLOAD_BYTES = 4 << 30
MAX_UNPACKED_BYTES = 16 << 30
MAX_BATCH_VARIANTS = 6_000_000
MAX_BATCH_BYTES = 256 << 20
MAX_REGION_POSITIONS = 10_000_000  # four times the longest human gene
MAX_SMALL_BODY_BYTES = 16 << 20

NOT_CACHED = {"Cache-Control": "no-store"}
MEDIA_TYPES = {
    "json": "application/json",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "html": "text/html; charset=utf-8",
}


def api_routes(service: Service) -> APIRouter:
    router, db, beside = APIRouter(prefix="/api"), service.db, service.beside
    store, long_jobs = db.store, service.long_jobs

    @router.get("/info")
    @cache
    def info() -> dict[str, Any]:
        """What the database holds."""
        return describe(store)

    @router.get("/variant", response_model=Answer)
    def variant(variant: Annotated[str, Query(examples=["chr1:1001:A:G"])]) -> dict[str, Any]:
        """The score and status of one allele."""
        return service.answer(parse_variant(variant))

    @router.post("/variants", response_model=list[Answer], openapi_extra=body_of(Alleles))
    async def variants(request: Request) -> Response:
        """Many alleles, answered in their order."""

        def answer(body: IO[bytes]) -> Response:
            given = parse_json(Alleles, body)
            _refuse_over(MAX_BATCH_VARIANTS, len(given.pos), "variants")
            columns = given.chrom, given.pos, given.ref, given.alt, given.end
            frame = score_columns(store, *columns, beside=beside)
            parts = json_array(map(json_rows, frame.iter_slices(ROWS_IN_A_PART)))
            return StreamingResponse(parts, media_type="application/json")

        return await with_body(request, MAX_BATCH_BYTES, answer, long_jobs, is_quick=True)

    @router.get("/region")
    def region(
        region: Annotated[str, Query(examples=["chr1:1001-2000"])], features: bool = False
    ) -> Response:
        """Every scored position of a range (1-based, inclusive), a contig or a gene."""
        intervals = intervals_of(store, parse_target(region))
        scored_within(store, intervals)
        frames = region_frames(store, intervals, features, others=beside.stores)
        # The first frame is made now, while a fault can still change the status.
        parts = map(json_rows, chain([next(frames)], frames))
        return StreamingResponse(json_array(parts), media_type="application/json")

    @router.get("/explain")
    def explanation(variant: Annotated[str, Query(examples=["chr1:1001:A:G"])]) -> dict[str, Any]:
        """What each feature contributes to an allele's score."""
        return explain(db, *parse_variant(variant)).as_dict()

    @router.post("/profile", response_class=Response, openapi_extra=body_of(Allele))
    async def profile(request: Request) -> Response:
        """An allele's functional profile, as SVG."""

        def draw(body: IO[bytes]) -> str:
            return profile_svg(explain(db, **parse_json(Allele, body).model_dump()))

        drawing = await with_body(request, MAX_SMALL_BODY_BYTES, draw, long_jobs, is_quick=True)
        return Response(drawing, media_type="image/svg+xml")

    @router.post("/genes", openapi_extra=body_of(None))
    async def genes(request: Request, name: str = "upload") -> dict[str, Any]:
        """The names in a gene list or spreadsheet, and what the database makes of them."""

        def resolve(body: IO[bytes]) -> dict[str, Any]:
            names = _gene_names(body, name)
            return {"names": names, **asdict(service.genes.resolve(names))}

        return await with_body(request, MAX_SMALL_BODY_BYTES, resolve, long_jobs, is_quick=True)

    @router.post("/rank", response_class=Response, openapi_extra=body_of(None))
    async def rank(request: Request, options: Annotated[RankOptions, Query()]) -> Response:
        """Rank the VCF, BCF or list that is the request's body, plain or gzipped."""
        filters, format = options.filters(), options.format
        _refuse_over(MAX_SMALL_BODY_BYTES, options.gene_bytes, "bytes of gene names")
        if options.gene_bytes and options.genes.strip():
            raise InputError("give genes or gene_bytes, not both")

        def answer(body: IO[bytes]) -> Response:
            listing = body.read(options.gene_bytes) or options.genes.strip().encode()
            names = _gene_names(io.BytesIO(listing), "genes") if listing else None
            ranking = rank_variants(
                db,
                body,
                None if names is None else service.genes.resolve(names),
                filters,
                pedigree=pedigree_in(options.ped),
                beside=beside.stores,
                top=REPORT_ROWS if format == "html" and options.top is None else options.top,
                assembly=options.assembly,
                name=options.name,
                max_bytes=MAX_UNPACKED_BYTES,
            )
            if format == "page":
                headers = NOT_CACHED | {"Ranking": service.shelf.put(ranking)}
                return HTMLResponse(report_html(ranking, None), headers=headers)
            return StreamingResponse(render(ranking, format), 200, NOT_CACHED, MEDIA_TYPES[format])

        return await with_body(request, MAX_UPLOAD_BYTES, answer, long_jobs)

    return router


def scored_within(store: Store, intervals: Intervals) -> Intervals:
    """The scored parts of the intervals, unless they are too many for one answer."""
    scored = intervals.intersect(store.regions_near(intervals.starts, intervals.ends))
    _refuse_over(MAX_REGION_POSITIONS, scored.size, "scored positions")
    return scored


def pedigree_in(text: str) -> Pedigree | None:
    return read_pedigree(io.BytesIO(text.encode()), "the PED file") if text else None


def _gene_names(body: IO[bytes], name: str) -> list[str]:
    with open_bytes(body, name) as unpacked:
        text = unpacked.read(MAX_SMALL_BODY_BYTES + 1)
    _refuse_over(MAX_SMALL_BODY_BYTES, len(text), "bytes of gene names")
    return read_gene_list(io.BytesIO(text), name)


def _refuse_over(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise LimitError(
            f"{count:,} {things} are past the limit of {limit:,}; ask for fewer at once"
        )
