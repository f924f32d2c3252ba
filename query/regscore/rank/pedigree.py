"""Whose variants are ranked, and who their parents are."""

from dataclasses import dataclass
from typing import Literal

from regscore.errors import InputError
from regscore.io.streams import PathOrStream, name_of
from regscore.io.tables import Column, read_table
from regscore.io.variants.reader import VariantFile

Sex = Literal["male", "female"]

_COLUMNS = {
    "family": Column("text", 1, ("family", "family_id", "familyid", "fid", "famid", "kindred_id")),
    "name": Column(
        "text", 2, ("individual", "individual_id", "iid", "id", "sample", "sample_id", "name")
    ),
    "father": Column("text", 3, ("father", "father_id", "paternal_id", "pat"), nullable=True),
    "mother": Column("text", 4, ("mother", "mother_id", "maternal_id", "mat"), nullable=True),
    "sex": Column("text", 5, ("sex", "gender"), nullable=True),
    "phenotype": Column(
        "text", 6, ("phenotype", "pheno", "pheno1", "affected", "affection"), nullable=True
    ),
}
_NOBODY = (None, "0", "-9")
_UNKNOWN = dict.fromkeys(["", "0", "-9", "u", "unknown", "other", "n/a", "nan"])
_SEXES: dict[str, Sex | None] = {
    **dict.fromkeys(["1", "m", "male"], "male"),
    **dict.fromkeys(["2", "f", "female"], "female"),
    **_UNKNOWN,
}
_AFFECTED = {"2": True, "affected": True, "1": False, "unaffected": False, **_UNKNOWN}
_NAMES_IN_A_MESSAGE = 100


@dataclass(frozen=True)
class Person:
    name: str
    father: str | None = None
    mother: str | None = None
    sex: Sex | None = None
    affected: bool = False

    @property
    def parents(self) -> dict[str, str]:
        named = {"father": self.father, "mother": self.mother}
        return {role: name for role, name in named.items() if name is not None}


Pedigree = dict[str, Person]


@dataclass(frozen=True)
class Family:
    """The person whose variants are ranked, and by role the parents whom the file holds."""

    child: Person
    parents: dict[str, str]


def read_pedigree(source: PathOrStream, name: str | None = None) -> Pedigree:
    """The people of a PED file, by their names."""
    name, people = name_of(source, name), Pedigree()
    for row in read_table(source, _COLUMNS, name=name).iter_rows(named=True):
        sex, phenotype = (
            (row[column] or "").lower().removesuffix(".0") for column in ("sex", "phenotype")
        )
        if sex not in _SEXES or phenotype not in _AFFECTED:
            raise InputError(
                f"a PED file's sex is 1 (male), 2 (female) or 0, and its phenotype 2 (affected), "
                f"1 (unaffected) or 0, not {sex[:40]!r} and {phenotype[:40]!r}",
                name,
                row["line"],
            )
        father, mother = (None if row[key] in _NOBODY else row[key] for key in ("father", "mother"))
        person = Person(row["name"], father, mother, _SEXES[sex], bool(_AFFECTED[phenotype]))
        if people.setdefault(person.name, person) != person:
            raise InputError(f"{person.name} has two rows that differ", name, row["line"])
        if len({person.name, *person.parents.values()}) <= len(person.parents):
            message = f"{person.name}, the father and the mother must be three people"
            raise InputError(message, name, row["line"])
    if not people:
        raise InputError("there is nobody in this PED file", name)
    for person in people.values():
        for (role, parent), wrong in (
            (("father", person.father), "female"),
            (("mother", person.mother), "male"),
        ):
            if parent in people and people[parent].sex == wrong:
                message = (
                    f"{person.name}'s {role} {parent} is {wrong}; the father's column is first"
                )
                raise InputError(message, name)
    return people


def affected_children(samples: list[str], pedigree: Pedigree) -> list[str]:
    """The affected samples; of those, only the ones with a parent, if any has one."""
    affected = [name for name in samples if name in pedigree and pedigree[name].affected]
    return [name for name in affected if pedigree[name].parents] or affected


def choose_family(
    file: VariantFile, sample: str | None, pedigree: Pedigree | None = None
) -> Family | None:
    """None for a file of sites."""
    samples = file.samples
    if not samples:
        if sample is not None or pedigree:
            option = "--ped" if pedigree else "--sample"
            raise InputError(f"the file has no samples; leave out {option}", file.name)
        return None
    if file.unordered:
        raise InputError(
            "its alleles come in either order, so its genotypes may count the reference. "
            "Name REF and ALT, as in --columns ref=A2,alt=A1, or rank a VCF",
            file.name,
        )
    if pedigree and pedigree.keys().isdisjoint(samples):
        message = f"the PED file has {_listed(list(pedigree))}, but the samples are "
        raise InputError(f"{message}{_listed(samples)}; their names must match", file.name)
    if sample is None:
        affected = affected_children(samples, pedigree) if pedigree else []
        sample, *others = affected or samples
        if others:
            fault = "several children are affected" if affected else "there are several samples"
            fault += ", and the PED file marks none with phenotype 2" * bool(
                pedigree and not affected
            )
            message = f"{fault}; choose one of {_listed(affected or samples)} with --sample"
            raise InputError(message, file.name)
    if sample not in samples:
        message = f"no sample is named {sample!r}; choose one of {_listed(samples)} with --sample"
        raise InputError(message, file.name)
    if pedigree and sample not in pedigree:
        raise InputError(f"the PED file has no row for the sample {sample}", file.name)
    child = pedigree[sample] if pedigree else Person(sample)
    for name in (sample, *child.parents.values()):
        if samples.count(name) > 1:
            raise InputError(f"several samples are named {name!r}; rename them", file.name)
    return Family(child, {role: name for role, name in child.parents.items() if name in samples})


def _listed(names: list[str]) -> str:
    more = len(names) - _NAMES_IN_A_MESSAGE
    shown = ", ".join(name[:200] for name in names[:_NAMES_IN_A_MESSAGE])
    return shown + f" and {more:,} more" * (more > 0)
