"""The scenario file."""

import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from mission.rehearsal.variation import Variation
from mission.route.legs import Level, Pose
from mission.route.planner import Planner, Route
from mission.scenario.expectation import Expectation
from mission.steps import Node
from mission.steps.logic import Sequence
from mission.steps.step import Steps
from mission.steps.waiting import Monitor
from physics.scene.faults import Fault
from physics.scene.world import World
from vehicle.errors import InputError
from vehicle.files import Document, FieldError, FileModel, Seed, unknown_name
from vehicle.files.models import Place, check_seed, fold
from vehicle.files.places import LatLon, measured_from
from vehicle.navigation.start import Start
from vehicle.safety.failsafes import Failsafes
from vehicle.safety.limits import Limits
from vehicle.spec import VehicleSpec, load_vehicle

MAX_STEPS = 100_000


def _load_if_named(vehicle: Any) -> Any:
    if isinstance(vehicle, dict | VehicleSpec) and vehicle:
        return vehicle
    if not isinstance(vehicle, str):
        raise FieldError("give the name of a shipped vehicle, or the path of a vehicle file")
    return load_vehicle(vehicle)


Vehicle = Annotated[VehicleSpec, BeforeValidator(_load_if_named, json_schema_input_type=str)]


class Scenario(FileModel):
    """One dive: the vehicle, its limits, its mission, and the world in which it is simulated."""

    format: Literal[1] = Field(1, description="the version of this format")
    name: Annotated[str, Field(min_length=1, max_length=200)] = Field(
        "mission", description="for displays; by default the file's name"
    )
    spec: Vehicle = Field(
        alias="vehicle", description="a shipped vehicle's name, or the path of a vehicle file"
    )
    actual: Vehicle | None = Field(
        None,
        alias="simulated_vehicle",
        description="what the simulator flies, while the controllers believe `vehicle`",
    )
    skill: str = Field("learned", description="`learned`, `pid`, or the folder of a trained skill")
    avoidance: str = Field(
        "learned", description="for `avoid`: `learned`, or the folder of a trained avoidance skill"
    )
    seed: Seed = Field(0, description="of the simulated sensors' noise")
    origin: LatLon | None = Field(None, description="needed for positions in `lat` and `lon`")
    start: Start = Field(Start(), description="the launch point, which is also home")
    world: World = Field(World(), description="the simulated scene, and on hardware the chart")
    limits: Limits = Field(Limits(), description="what the supervisor keeps, on hardware too")
    failsafes: Failsafes = Field(Failsafes(), description="its response to each kind of trouble")
    mission: Steps = Field(description="steps, run in order")
    faults: tuple[Fault, ...] = Field((), description="injected in simulation only")
    expect: Expectation = Field(Expectation(), description="what counts as a pass")
    rehearsal: Variation = Field(
        default_factory=Variation, description="what `divetree rehearse` varies from run to run"
    )
    varied: bool = Field(False, description="simulate the rehearsal that `seed` draws")

    _document: Document | None = PrivateAttr(None)

    @cached_property
    def outline(self) -> Node:
        """The mission as a tree of steps, each with its path and its place in the file."""
        return Node.of(Sequence(do=self.mission), "", ("mission",))

    @cached_property
    def route(self) -> Route:
        """Where the mission means to go, and how long that should take."""
        return Planner(self).plan()

    @property
    def staged(self) -> Self:
        """What is simulated: with `varied`, the vehicle, world and faults that the seed draws."""
        if not self.varied:
            return self
        from mission.rehearsal.draw import draw

        actual, world, faults = draw(self)
        return self.changed(actual=actual, world=world, faults=tuple(faults), varied=False)

    @property
    def first_avoiding(self) -> Node | None:
        """The first step with `avoid: true`."""
        return next(
            (n for n in self.outline.descendants() if getattr(n.step, "avoid", False)), None
        )

    @property
    def launch(self) -> Pose:
        start = self.start
        return Pose(start.north, start.east, Level(start.depth), math.radians(start.heading))

    def error(self, cause: str, *place: str | int) -> InputError:
        """Return an error that names the file and line of a place, such as a `Node.place`."""
        return InputError(cause) if self._document is None else self._document.error(cause, *place)

    def written(self) -> dict[str, Any]:
        """Return plain data, needing no other file, from which `model_validate` makes it again."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)

    def changed(self, **fields: Any) -> Self:
        """Return a copy with other values, as in `changed(seed=2, skill="pid")`.

        `vehicle` and `simulated_vehicle` may be named as in a file, and the mission must fit a new
        `vehicle`. Of other values, only `seed` is validated.
        """
        check_seed(fields.get("seed"))
        known = type(self).model_fields
        names = {field.alias or name: name for name, field in known.items()}
        update = {}
        for key, value in fields.items():
            if (name := names.get(key, key)) not in known:
                raise InputError(unknown_name("key", key, names))
            if name in ("spec", "actual") and isinstance(value, str | Path):
                value = load_vehicle(value)
            update[name] = str(value) if isinstance(value, Path) else value
        copy = self.model_copy(update=update)
        if "spec" in update:
            try:
                copy._check_fits()
            except FieldError as error:
                raise self.error(str(error), *error.place) from None
        return copy

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        if set(update or ()) - {"seed", "skill", "varied"}:
            for derived in ("outline", "route"):
                vars(copy).pop(derived, None)
            copy._anchor_tether()
        return copy

    @classmethod
    def from_document(cls, document: Document) -> Self:
        scenario = document.validate(cls)
        scenario._document = document
        return scenario

    @model_validator(mode="wrap")
    @classmethod
    def _read_from_origin(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        fields = data.items() if isinstance(data, dict) else ()
        written = next((value for key, value in fields if fold(key) == "origin"), None)
        try:
            origin = None if written is None else LatLon.model_validate(written)
        except ValidationError:
            origin = None  # the field's own validation says why
        with measured_from(origin):
            return handler(data)

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        self._anchor_tether()
        self._check_fits()
        return self

    def _anchor_tether(self) -> None:
        vars(self)["limits"] = self.limits.anchor_tether(self.start.north, self.start.east)

    def _check_fits(self) -> None:
        place: Place = ("start",)
        try:
            self.world.check_start(self.start, self.spec)
            for index, fault in enumerate(self.faults):
                place = ("faults", index)
                fault.check_fits(self.spec)
            for index, mishap in enumerate(self.rehearsal.mishaps):
                place = ("rehearsal", "mishaps", index)
                mishap.fault.check_fits(self.spec)
            for count, node in enumerate(self.outline.descendants(), start=1):
                place = (*node.place, node.step.key)
                node.step.check_fits(self.spec)
                if isinstance(node.step, Monitor) and "monitors" not in place:
                    raise FieldError("monitor never ends, so put it in the `monitors` of parallel")
                if count > MAX_STEPS:
                    raise FieldError(f"a mission may have at most {MAX_STEPS:,} steps")
        except InputError as error:
            raise FieldError(error.cause, *place) from None
        except FieldError as error:
            raise FieldError(str(error), *place, *error.place) from None
