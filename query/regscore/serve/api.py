"""The JSON API: each route is one call of what the commands use."""

import io
from dataclasses import asdict, fields
from functools import cache
from itertools import chain
from pathlib import Path
from typing import IO, Annotated, Any

import anyio
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from regscore.database import Database
from regscore.errors import LimitError
from regscore.explain import explain
from regscore.explain.profile import profile_svg
from regscore.genes.names import GeneIndex, read_gene_list
from regscore.inspect.info import describe
from regscore.io.results import json_array, json_rows
from regscore.io.streams import open_bytes
from regscore.lookup.columns import score_columns
from regscore.lookup.regions import region_frames
from regscore.lookup.targets import intervals_of, parse_target, parse_variant
from regscore.rank import Filters, rank_variants
from regscore.rank.report import PROFILES, REPORT_ROWS
from regscore.rank.write import ROWS_IN_A_PART, render
from regscore.serve.bodies import with_body
from regscore.serve.schemas import Allele, Alleles, Answer, RankOptions, body_of, parse_json

# A genome's VCF has about 5 million variants: 1 GB of text, and 200 MB as gzip.
MAX_UPLOAD_BYTES = 4 << 30
MAX_UNPACKED_BYTES = 16 << 30
MAX_BATCH_VARIANTS = 6_000_000
MAX_BATCH_BYTES = 256 << 20
MAX_REGION_POSITIONS = 10_000_000  # four times the longest human gene
MAX_SMALL_BODY_BYTES = 16 << 20
LONG_JOBS = 4

_SHORT_BATCH_BYTES = 1 << 20
_HTML = "text/html; charset=utf-8"
_MEDIA_TYPES = {
    "json": "application/json",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "html": _HTML,
    "page": _HTML,
}


def api_routes(db: Database, hgnc: Path | None) -> APIRouter:
    router, store = APIRouter(prefix="/api"), db.store
    # Long jobs have threads of their own, so they cannot use up those of the look-ups.
    long_jobs = anyio.CapacityLimiter(LONG_JOBS)
    gene_index = cache(lambda: GeneIndex(store, hgnc))
    if hgnc:
        gene_index()  # a bad table should stop the server from starting

    @router.get("/info")
    @cache
    def info() -> dict[str, Any]:
        """What the database holds."""
        return describe(store)

    @router.get("/variant", response_model=Answer)
    def variant(variant: Annotated[str, Query(examples=["chr1:1001:A:G"])]) -> dict[str, Any]:
        """The score and status of one allele."""
        return db.score(*parse_variant(variant)).row()

    @router.post("/variants", response_model=list[Answer], openapi_extra=body_of(Alleles))
    async def variants(request: Request) -> Response:
        """Many alleles, answered in their order."""

        def answer(body: IO[bytes]) -> Response:
            given = parse_json(Alleles, body)
            _refuse_over(MAX_BATCH_VARIANTS, len(given.pos), "variants")
            frame = score_columns(store, given.chrom, given.pos, given.ref, given.alt, given.end)
            parts = json_array(map(json_rows, frame.iter_slices(ROWS_IN_A_PART)))
            return StreamingResponse(parts, media_type="application/json")

        is_short = 0 < int(request.headers.get("content-length", 0)) <= _SHORT_BATCH_BYTES
        return await with_body(request, MAX_BATCH_BYTES, answer, None if is_short else long_jobs)

    @router.get("/region")
    def region(
        region: Annotated[str, Query(examples=["chr1:1001-2000"])], features: bool = False
    ) -> Response:
        """Every scored position of a range (1-based, inclusive), a contig or a gene."""
        intervals = intervals_of(store, parse_target(region))
        scored = intervals.intersect(store.regions_near(intervals.starts, intervals.ends))
        _refuse_over(MAX_REGION_POSITIONS, scored.size, "scored positions")
        frames = region_frames(store, intervals, features)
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

        drawing = await with_body(request, MAX_SMALL_BODY_BYTES, draw)
        return Response(drawing, media_type="image/svg+xml")

    @router.post("/genes", openapi_extra=body_of(None))
    async def genes(request: Request, name: str = "upload") -> dict[str, Any]:
        """The names in a gene list or spreadsheet, and what the database makes of them."""

        def resolve(body: IO[bytes]) -> dict[str, Any]:
            with open_bytes(body, name) as unpacked:
                text = unpacked.read(MAX_SMALL_BODY_BYTES + 1)
            _refuse_over(MAX_SMALL_BODY_BYTES, len(text), "bytes of gene names")
            names = read_gene_list(io.BytesIO(text), name)
            return {"names": names, **asdict(gene_index().resolve(names))}

        return await with_body(request, MAX_SMALL_BODY_BYTES, resolve)

    @router.post("/rank", response_class=Response, openapi_extra=body_of(None))
    async def rank(request: Request, options: Annotated[RankOptions, Query()]) -> Response:
        """Rank the VCF, BCF or list that is the request's body, plain or gzipped."""
        is_report = _MEDIA_TYPES[options.format] == _HTML

        def answer(body: IO[bytes]) -> Response:
            panel = None
            if options.genes.strip():
                names = read_gene_list(io.BytesIO(options.genes.encode()), "genes")
                panel = gene_index().resolve(names)
            ranking = rank_variants(
                db,
                body,
                panel,
                Filters(**options.model_dump(include={field.name for field in fields(Filters)})),
                top=REPORT_ROWS if is_report and options.top is None else options.top,
                assembly=options.assembly,
                name=options.name,
                max_bytes=MAX_UNPACKED_BYTES,
            )
            profiles = None if options.format == "page" else PROFILES
            parts = render(ranking, "html" if is_report else options.format, profiles)
            headers = {"Cache-Control": "no-store"}
            return StreamingResponse(parts, 200, headers, _MEDIA_TYPES[options.format])

        return await with_body(request, MAX_UPLOAD_BYTES, answer, long_jobs)

    return router


def _refuse_over(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise LimitError(
            f"{count:,} {things} are past the limit of {limit:,}; ask for fewer at once"
        )
