"""Where a dive begins."""

from typing import Annotated

from pydantic import Field

from vehicle.files import Number
from vehicle.files.places import Located, Metres

MAX_DEPTH = 11_000.0

Depth = Annotated[Number, Field(ge=0, le=MAX_DEPTH)]
Bearing = Annotated[Number, Field(ge=-360, le=360)]


class Start(Located):
    """The launch pose in local coordinates. A real vehicle measures its own depth."""

    north: Metres = Field(0.0, description="m")
    east: Metres = Field(0.0, description="m")
    depth: Depth = Field(0.5, description="m")
    heading: Bearing = Field(0.0, description="degrees clockwise from north")
