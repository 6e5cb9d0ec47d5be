"""The steps of a scenario. Each is a model that validates, plans and flies itself.

Defining a step registers it, so importing this package makes all built-in ones known.
"""

from mission.steps import actions, inspections, logic, stations, surveys, transits, waiting
from mission.steps.step import Manoeuvre, Node, Step, Task

__all__ = [
    "Manoeuvre",
    "Node",
    "Step",
    "Task",
    "actions",
    "inspections",
    "logic",
    "stations",
    "surveys",
    "transits",
    "waiting",
]
