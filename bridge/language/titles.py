"""An incident in one line: "ods.orders failed: holds up 84 runs and 2 baselines"."""

from bridge.core.correlation.evidence import LATE
from bridge.core.correlation.incidents import Impact, Incident
from bridge.core.model import Trait
from bridge.core.summary import Summary
from bridge.language.translate import Translator


def title_of(incident: Incident, t: Translator) -> str:
    labels = incident.worst.labels
    return f"({labels}) {_title(incident, t)}" if labels else _title(incident, t)


def _title(incident: Incident, t: Translator) -> str:
    impact = incident.impact
    if (cause := incident.cause) is None:
        wording = "Late runs, cause unknown" if incident.id.startswith(LATE) else "A burst of failures, cause unknown"
        return t("{what}: {effects}", what=t(wording), effects=_listed(impact, t))
    what = _what_happened(cause, t)
    if incident.is_recovering:
        what = t("{what}, recovering", what=what)
    if not any(impact):
        return what
    if not (impact.runs or impact.baselines):
        return t("{what}, with {effects}", what=what, effects=_listed(impact, t))
    wording = "{what}: held up {effects}" if incident.ended else "{what}: holds up {effects}"
    return t(wording, what=what, effects=_listed(impact, t))


def _what_happened(cause: Summary, t: Translator) -> str:
    for trait, wording in (
        (Trait.FAILURE, "{element} failed"),
        (Trait.OVERRUN, "{element} overran"),
        (Trait.LATE, "{element} is late"),
        (Trait.STRONG_RULE, "{element} failed a quality rule"),
        (Trait.DATA_SOURCE, "The data source {element} failed"),
    ):
        if trait in cause.traits:
            return t(wording, element=cause.element)
    return f"{cause.element} {t.mapped(cause.parameter)}"


def _listed(impact: Impact, t: Translator) -> str:
    nouns = {"run": impact.runs, "baseline": impact.baselines, "other alarm": impact.others}
    *first, last = (
        t(f"1 {noun}") if count == 1 else t(f"{{count}} {noun}s", count=f"{count:,}")
        for noun, count in nouns.items()
        if count
    )
    return t("{first} and {last}", first=t(", ").join(first), last=last) if first else last
