"""What a reader must be told beside a ranking, in the words that every output uses."""

from regscore.rank.chromosomes import pseudoautosomal
from regscore.rank.inheritance import ROLES
from regscore.rank.ranking import Ranking
from regscore.store import Store


def notes_of(ranking: Ranking) -> list[str]:
    """All of it, for the outputs that are not pages."""
    store = ranking.db.store
    return [
        f"{ranking.name} against {store.about.title}",
        *about_the_score(store),
        *applied_filters(ranking),
        *cautions(ranking),
        *filter(None, [why_empty(ranking), ranking.narrowing]),
    ]


def about_the_score(store: Store) -> list[str]:
    about, sentences = store.about, []
    if about.validation:
        sentences.append(about.validation.verdict)
    if about.bands:
        sentences.append(
            "An evidence band holds only for variants like the labels that the score was "
            "validated on, and is not a classification."
        )
    if about.published and about.published.lifted:
        sentences.append(about.published.lifted.sentence)
    if store.scale.sign < 0:
        sentences.append("Lower scores are worse.")
    return sentences


def applied_filters(ranking: Ranking) -> list[str]:
    """Each filter, whether it was applied or not."""
    filters, counts, family = ranking.filters, ranking.asides, ranking.family
    sentences = [
        f"Only ALTs that {ranking.sample} carries."
        if family
        else "No genotypes: every ALT counts.",
        "Records that failed FILTER are kept." if filters.keep_failed else "FILTER must pass.",
    ]
    if filters.frequency_field:
        sentences.append(
            f"{filters.frequency_field} at most {filters.max_frequency:g}; "
            f"{counts['no_frequency']:,} ALTs have no frequency, and are kept."
        )
    else:
        partners = ", and can be partners" * bool(family)
        sentences.append(f"No frequency filter: common variants are ranked too{partners}.")
    if several := counts["several_frequencies"]:
        sentences.append(f"For {several:,} ALTs several frequencies fit, and the lowest was taken.")
    if filters.inheritance:
        sentences.append(f"Inheritance: only {', '.join(filters.inheritance)}.")
    return sentences + _about_the_family(ranking)


def _about_the_family(ranking: Ranking) -> list[str]:
    family, filters = ranking.family, ranking.filters
    if not family:
        return []
    if not family.child.parents:
        return ["No parents were given, so no variant can be shown to be de novo or inherited."]
    parents = []
    for role in ROLES:
        name = family.child.parents.get(role)
        absent = f"the {role} {name} is not in the file" if name else f"no {role} is named"
        parents.append(f"the {role} is {name}" if role in family.parents else absent)
    sentences = [
        f"{family.child.name} is {family.child.sex or 'of unknown sex'}; {', and '.join(parents)}.",
        f"A parent lacks an ALT only if called with DP of {filters.min_parent_dp} and GQ of "
        f"{filters.min_parent_gq} or more, where the file has them.",
    ]
    if not pseudoautosomal(ranking.db.store):
        sentences.append("No pseudoautosomal regions are known for this assembly.")
    return sentences


def cautions(ranking: Ranking) -> list[str]:
    """What could make the whole list mislead."""
    sentences = []
    if ranking.assembly_asserted:
        sentences.append(
            f"The assembly was only asserted: nothing in the file shows that it is on "
            f"{ranking.db.store.about.assembly}. On another, every score here is wrong."
        )
    if count := ranking.asides["unassessed"]:
        coding = ranking.asides["unassessed_coding"]
        sentences.append(
            f"Not assessed: {count:,} variant{'s' * (count != 1)} in the listed genes, "
            f"of which {coding:,} coding or at a splice site."
        )
    return sentences


def why_empty(ranking: Ranking) -> str | None:
    """None unless no small variant was ranked."""
    counts = ranking.counts | ranking.asides
    if counts["ranked"]:
        return None
    if not counts["alleles"]:
        return "Nothing was ranked, because the file has no variants."
    reasons = [f"{count:,} {label}" for _, label, count in ranking.summary()[1:] if count]
    text = f"Nothing was ranked. Of {counts['alleles']:,} ALT alleles: {'; '.join(reasons)}."
    if "compound" in ranking.filters.inheritance and counts["unknown_phase"]:
        text += f" {counts['unknown_phase']:,} have a partner whose phase is unknown."
    return f"{text} This rules out no gene."
