"""Chooses the cases that every function is tried on. One that fails any of them gets all the rest."""

from collections.abc import Iterator

from grader.checks.cases import Case
from grader.checks.claims import Claim
from grader.checks.specification import Specification


def screen_of(subject: Specification, claims: list[Claim]) -> list[Case]:
    return [case for claim in claims for case in _chosen(subject, claim)]


def _chosen(subject: Specification, claim: Claim) -> Iterator[Case]:
    """Every case in the last form, with the most dimensions and options; one in the first, if its options differ.

    Code with no branch takes the same steps whatever the leading dimensions, so a form with fewer is not tried again.
    """
    cases = [case for case in claim.cases if not case.in_reserve]
    names_its_forms = any(custom.id == claim.id and custom.forms for custom in subject.custom)
    if names_its_forms or claim.id in subject.always:
        yield from cases
        return
    if claim.kind == "form":
        yield from (case for case in cases if not case.is_variation)
        return
    by_form: dict[str, list[Case]] = {form.id: [] for form in subject.forms}
    for case in cases:
        by_form[next((id for id in reversed(by_form) if id in case.relies_on), subject.forms[0].id)].append(case)
    tried = [form.id for form in subject.forms if form.thorough and by_form[form.id]]
    leads = {form.id: form.lead for form in subject.forms}
    chosen = {case for case in cases if case.large and not case.is_variation}
    for id, own in by_form.items():
        # An author who gives a form more cases than the last has written some for that form alone.
        if id in tried[-1:] or (claim.custom and tried and len(own) > len(by_form[tried[-1]])):
            chosen.update(case for case in own if not case.is_variation)
        elif id not in tried or (leads[id] == leads[tried[-1]] and (id == tried[0] or claim.kind == "device")):
            chosen.update([case for case in own if not case.is_variation][:1])
    yield from (case for case in cases if case in chosen)
