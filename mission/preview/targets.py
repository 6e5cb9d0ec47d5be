"""What the mission looks for, against what its world holds."""

from collections.abc import Iterator

from mission.preview.findings import Findings, finding
from mission.scenario.schema import Scenario
from mission.steps.inspections import Approach
from vehicle.conditions import Combination, Condition, Detected
from vehicle.files import unknown_name
from vehicle.files.keyed import Keyed

DEPTH_TOLERANCE = 0.1  # m below the seabed


def check_targets(scenario: Scenario) -> Findings:
    """A misspelt name is never detected. It only warns, as a search may be meant to fail."""
    known = dict.fromkeys(["pipe", *(target.name for target in scenario.world.targets)])
    for node in scenario.outline.descendants():
        for name in dict.fromkeys(_sought(node.step)):
            if name not in known:
                cause = unknown_name("target", name, known)
                text = f"{node.step.key} looks for something that `world` lacks: {cause}"
                yield finding(scenario, "warning", "target", text, node.place)
    for index, target in enumerate(scenario.world.targets):
        bottom_depth = float(scenario.world.bottom_depth(target.north, target.east))
        if target.depth is not None and target.depth > bottom_depth + DEPTH_TOLERANCE:
            text = (
                f"{target.name} has a depth of {target.depth:g} m, below the seabed at "
                f"{bottom_depth:.2f} m, which may hide it. Without `depth` it lies on the seabed"
            )
            yield finding(scenario, "warning", "target", text, ("world", "targets", index, "depth"))


def _sought(part: Keyed) -> Iterator[str]:
    """Yield the names of the targets that a step or a condition looks for."""
    if isinstance(part, Approach | Detected) and part.target is not None:
        yield part.target
    for value in part.of if isinstance(part, Combination) else vars(part).values():
        if isinstance(value, Condition):
            yield from _sought(value)
