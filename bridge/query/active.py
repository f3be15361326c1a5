"""What is broken?"""

from bridge.core.summary import Summary
from bridge.query.listing import Listing, ListingRequest, page_of
from bridge.query.reader import Reader


async def ask_active(reader: Reader, request: ListingRequest) -> Listing[Summary]:
    at = reader.moment(request.at)
    return page_of(request.select(await reader.trees(at)), request, at)
