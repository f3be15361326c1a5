"""What caused it?"""

from bridge.core.correlation.incidents import Incident
from bridge.query.listing import Listing, ListingRequest, page_of
from bridge.query.reader import Reader


async def ask_incidents(reader: Reader, request: ListingRequest) -> Listing[Incident]:
    """An incident is kept whole if any of its alarms matches, since its cause may well lie in another project."""
    at = reader.moment(request.at)
    found = await reader.incidents(at)
    if request.any_given:
        found = [incident for incident in found if any(map(request.takes, incident.alarms))]
    return page_of(found, request, at)
