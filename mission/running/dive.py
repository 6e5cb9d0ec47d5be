"""One dive's assembly: the vehicle, the supervisor, the log and the displays."""

import json
import math
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path
from typing import Any, Self

from mission.console.pace import Pace
from mission.report.chart import plan_of
from mission.route.homing import build_known_water
from mission.running.controllers import Controllers
from mission.running.displays import Displays
from mission.running.progress import PROGRESS_FILE
from mission.running.summary import MetricsObserver, Summary
from mission.scenario.schema import Scenario
from skills.pid import PidSkill
from vehicle.controls import Controls
from vehicle.errors import InputError
from vehicle.files import new_folder, write_atomically
from vehicle.files.writing import release_folder
from vehicle.interfaces import ReferenceSource, Vehicle
from vehicle.log.header import Header, Step
from vehicle.log.reader import LOG_NAME
from vehicle.log.writer import DiveLog
from vehicle.loop import LoopResult, Observer, fly
from vehicle.safety.supervisor import Supervisor

SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"


class Dive:
    """Entering it connects to the vehicle, without arming. Call `fly`, and then `conclude`.

    The scenario gives the vehicle, the world and the limits. With `learning`, its mission is not
    what is flown, and the supervisor is lenient about the skill's quality. `options` go in the log.
    """

    vehicle: Vehicle
    loop_result: LoopResult

    def __init__(
        self,
        scenario: Scenario,
        controllers: Controllers,
        out: Path | str | None = None,
        *,
        hardware: Path | str | None = None,
        arm: bool = False,
        controls: Controls | None = None,
        displays: Displays | None = None,
        progress: Callable[[], tuple[float, float | None]] = lambda: (0.0, None),
        learning: bool = False,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.scenario, self.controllers = scenario, controllers
        self.controls, self._displays = controls or Controls(), displays or Displays()
        self.folder: Path | None = None
        self.log: DiveLog | None = None
        self._out, self._link, self._arm = out, hardware, arm
        self._progress, self._learning, self._options = progress, learning, options or {}
        self._summary: Summary | None = None
        if hardware is None and arm:
            raise InputError("--arm is for a real vehicle: name its link file with --hardware")
        if hardware is not None and (self._displays.gui or self._displays.speed is not None):
            raise InputError("--gui and --speed are for the simulator, not for --hardware")
        pace = self._displays.pace() if hardware is None else None
        self._pace = None if pace is None else Pace(pace)
        spec, skill = scenario.spec, controllers.flying
        self.supervisor = Supervisor(
            spec,
            scenario.limits,
            scenario.failsafes,
            skill,
            PidSkill(spec),
            learning,
            build_known_water(scenario),
        )

    def __enter__(self) -> Self:
        displays, self._board = self._displays, None
        with ExitStack() as stack:
            self.vehicle = stack.enter_context(self._connect())
            # Only a driver has this attribute, which its preflight has read from the vehicle.
            max_silence = getattr(self.vehicle, "max_armed_silence", math.inf)
            self.supervisor.limit_disarm_timeout(max_silence)
            if self._out is not None or displays.terminal or displays.console:
                header = self._header()
                if self._out is not None:
                    results = LOG_NAME, SUMMARY_FILE, PROGRESS_FILE, REPORT_FILE
                    self.folder = new_folder(self._out, results)
                    self.log = stack.enter_context(DiveLog(self.folder / LOG_NAME, header))
                    release_folder(self.folder)
                self._board = displays.open(stack, header, self.controls, self._progress, self.log)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)
        summary = self._summary
        if summary is None or self.folder is None or self.log is None:
            return
        # Only a closed log knows all that went wrong with its disk.
        summary.warnings += [self.log.problem] if self.log.problem else []
        try:
            text = json.dumps(summary.as_json(), indent=2) + "\n"
            write_atomically(self.folder / SUMMARY_FILE, text.encode())
        except InputError as failure:
            summary.warnings.append(str(failure))

    def fly(self, source: ReferenceSource, observers: Iterable[Observer] = ()) -> Summary:
        """Arm, fly until the source or the supervisor ends the dive, and disarm."""
        scenario, metrics = self.scenario, MetricsObserver(simulated=self._link is None)
        audience = (metrics, self.log, self._board, *observers, self._pace)
        ending = self.loop_result = fly(
            self.vehicle,
            source,
            self.supervisor,
            [observer for observer in audience if observer is not None],
            self.controls,
            self.controllers.shadow,
        )
        shadowed = self.controllers.shadow is not None
        summary = Summary(
            name=scenario.name,
            vehicle=scenario.spec.name,
            skill="pid" if shadowed else scenario.skill,
            shadow=scenario.skill if shadowed else None,
            seed=scenario.seed,
            outcome=ending.outcome,
            reason=ending.reason,
            unmet=[],
            overruns=ending.overruns,
            interrupted=ending.interrupted,
            folder=self.folder,
            **metrics.compute_fields(),
        )
        summary.apply_expectation(scenario.expect)
        return summary

    def conclude(self, summary: Summary) -> None:
        """Give the verdict to the log and the displays. It is saved when the dive is left."""
        self._summary = summary
        if self.log is not None:
            self.log.conclude(summary.as_json())
        if self._board is not None:
            details = [summary.reason, *summary.unmet, summary.format_totals()]
            self._board.conclude(summary.outcome, "; ".join(details))

    def _connect(self) -> AbstractContextManager[Vehicle]:
        # Each is imported only when it is used: hardware flies without PyBullet.
        if self._link is not None:
            from mission.deployment import deploy

            skill = self.controllers.shadow or self.controllers.flying
            return deploy(
                self.scenario, Path(self._link), skill, arm=self._arm, say=self._displays.say
            )
        from physics.scene.simulated import SimulatedVehicle

        staged = self.scenario.staged
        return closing(
            SimulatedVehicle(
                staged.spec,
                staged.world,
                staged.start,
                staged.seed,
                staged.faults,
                gui=self._displays.gui,
                actual=staged.actual,
                lazy=True,
            )
        )

    def _header(self) -> Header:
        scenario, simulated = self.scenario, self._link is None
        nodes = () if self._learning else scenario.outline.descendants()
        steps = [Step(path=node.path, label=node.label, level=node.level) for node in nodes]
        route = [] if self._learning else scenario.route.track()
        return Header(
            name=scenario.name,
            simulated=simulated,
            seed=scenario.seed,
            skill=scenario.skill,
            skill_digest=self.controllers.digest,
            origin=scenario.origin and (scenario.origin.lat, scenario.origin.lon),
            north_bearing=getattr(self.vehicle, "north_bearing", 0.0),
            vehicle=scenario.spec,
            scenario=scenario.written(),
            options={"shadow": self.controllers.shadow is not None, **self._options},
            autopilot_parameters=getattr(self.vehicle, "parameters", {}),
            plan=plan_of(scenario, steps, route, simulated, self.supervisor.limits),
        )
