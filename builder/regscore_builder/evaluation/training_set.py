"""Finds what a database was trained on. A release never says, so it comes from beside it."""

from pathlib import Path
from tempfile import TemporaryDirectory

from regscore.errors import AssemblyError, InputError
from regscore.genome.assembly import same_assembly
from regscore.io.urls import scheme_of
from regscore.store import Store
from regscore.store.manifest import STORE_FOLDER
from regscore_builder.labels.record import TrainingRecord
from regscore_builder.recipe import load_recipe
from regscore_builder.runtime.work import Work, work_beside
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import load_inputs
from regscore_builder.training.for_build import record_of
from regscore_builder.training.published import record_key


def find_record(
    location: str, store: Store, recipe_path: Path | None, independent: bool
) -> TrainingRecord | None:
    """From the recipe if there is one, or else from the build's work folder."""
    trained = store.about.model is not None
    work = None
    if not scheme_of(location):
        folder = Path(location).resolve()
        work = work_beside(folder.parent if folder.name == STORE_FOLDER else folder)
    record = None
    if recipe_path:
        with TemporaryDirectory() as scratch:
            cache = work if work and work.folder.is_dir() else Work(Path(scratch))
            record = _from_recipe(recipe_path, store, cache)
    elif work:
        key = store.load_model().key if trained else record_key(store.about.provenance.recipe)
        record = TrainingRecord.kept(work, key)
    if trained and not independent and (record is None or record.variants is None):
        raise InputError(
            "its training variants are unknown, and testing on them would flatter it. Keep the "
            "build's work folder beside it, give its --recipe, or pass --independent if you know "
            "that none of these variants is near them",
            store.about.name,
        )
    return record


def _from_recipe(path: Path, store: Store, work: Work) -> TrainingRecord:
    recipe, about = load_recipe(path), store.about
    if not same_assembly(recipe.genome.assembly, about.assembly):
        message = (
            f"this recipe is for {recipe.genome.assembly}, and the database for {about.assembly}"
        )
        raise AssemblyError(message, path)
    inputs = load_inputs(recipe, work, Workers())
    if about.model is None:
        # The recipe did not train a published score, and lends only its way of matching controls.
        return record_of(recipe, inputs, with_variants=False)
    now, then = recipe.public(), about.provenance.recipe
    changed = [
        f"[{key}]"
        for key in ("genome", "sources", "training", "model")
        if now.get(key) != then.get(key)
    ]
    built_from = {(file.source, file.sha256) for file in about.provenance.inputs}
    changed += [
        file.name for file in inputs.provenance if (file.source, file.sha256) not in built_from
    ]
    if changed:
        message = f"{about.name} was built with another {changed[0]}, so this recipe would not give"
        raise InputError(f"{message} its training set. Give the recipe as it was then", path)
    return record_of(recipe, inputs)
