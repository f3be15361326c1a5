"""Says who has an alarm or an incident, and that one is probably over, for the terminal and the console."""

from datetime import datetime, tzinfo

from bridge.common.language.translate import Translator
from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.incidents.correlation.ownership import ownership_of


def who_has(incident: Incident, t: Translator) -> str:
    owners = ", ".join(dict.fromkeys(tree.owner for tree in incident.counted if tree.owner))
    if not owners:
        return t("Nobody has it")
    ownership = ownership_of(incident)
    if ownership.owner:
        return t("Owned by {owner}", owner=owners)
    if ownership.former_owner:
        return t("Nobody has it now: it got worse after {owner} took it", owner=ownership.former_owner)
    return t("Nobody has all of it: {owner} took a part", owner=owners)


def remarks_on(incident: Incident, t: Translator, zone: tzinfo) -> list[str]:
    """What the rows of an open incident's alarms do not show by themselves."""
    remarks = []
    if incident.edges and not incident.is_history and incident.owners and ownership_of(incident).former_owner:
        remarks.append(who_has(incident, t))
    if incident.probably_over:
        remarks.append(probably_over(incident, t, zone))
    return remarks


def probably_over(incident: Incident, t: Translator, zone: tzinfo) -> str:
    last = datetime.fromtimestamp(max(each.time for each in incident.probably_over), zone)
    return t("Probably over: the runs behind it had finished by {time}", time=f"{last:%m-%d %H:%M}")
