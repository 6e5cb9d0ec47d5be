"""Flying a scenario's mission."""

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from pathlib import Path

from mission.piloting.avoiding import Avoider
from mission.running.controllers import chosen_avoidance, controllers_for
from mission.running.displays import Displays
from mission.running.dive import Dive
from mission.running.progress import ProgressSaver, starting_point
from mission.running.summary import Summary
from mission.running.verification import GoalVerifier
from mission.scenario.loading import load_scenario
from mission.scenario.schema import Scenario
from mission.tree.bookmark import Bookmark
from mission.tree.mission import MissionTree
from vehicle.controls import Controls
from vehicle.errors import InputError
from vehicle.loop import Observer


def run_scenario(
    scenario: Scenario | Path | str,
    out: Path | str | None = None,
    *,
    hardware: Path | str | None = None,
    arm: bool = False,
    shadow: bool = False,
    start: str | Bookmark | None = None,
    resume: Path | str | None = None,
    controls: Controls | None = None,
    observers: Iterable[Observer] = (),
    displays: Displays | None = None,
    reraise_signal: bool = True,
) -> Summary:
    """Fly a scenario in simulation or, given a link file and `arm`, on hardware.

    The log, the summary and the progress go to `out`, or beside it if it holds an earlier dive:
    see `Summary.folder`. Without `out`, nothing is written. `start` names a step to begin with,
    and `resume` is the folder of a dive to go on from. With `shadow` the PID flies, and what the
    learned skill would have commanded is logged. Any thread may pause or abort through `controls`.

    A signal ends the dive safely. Once all is saved it is raised again, if `reraise_signal`.
    """
    if not isinstance(scenario, Scenario):
        scenario = load_scenario(scenario)
    start = starting_point(scenario, start, resume)
    displays, simulated = displays or Displays(), hardware is None
    tree = MissionTree(scenario, start)
    if avoidance := chosen_avoidance(scenario):
        tree.flight.avoidance = Avoider(tree.flight, scenario.limits, avoidance)
    dive = Dive(
        scenario,
        controllers_for(scenario, shadow, simulated),
        out,
        hardware=hardware,
        arm=arm,
        controls=controls,
        displays=displays,
        progress=tree.progress,
        options={
            "start": start and start.model_dump(),
            "avoidance_digest": avoidance and avoidance.digest,
        },
    )
    if displays.say or not simulated:
        _review(scenario, start, hardware, displays)

    verifier = None
    if simulated:
        tree.flight.reached_goals, waves = [], scenario.world.waves
        verifier = GoalVerifier(tree.flight.reached_goals, waves.height if waves else 0.0)
        observers = (verifier, *observers)

    with dive:
        with ProgressSaver(scenario, tree, dive.folder) if dive.folder else nullcontext() as saver:
            tree.prepare(dive.vehicle.read())
            summary = dive.fly(tree, observers)
            tree.close()
        if verifier and verifier.contradiction and summary.outcome == "success":
            summary.outcome, summary.reason = "failure", verifier.contradiction
            summary.apply_expectation(scenario.expect)
        finished = resume is not None and summary.outcome == "success"
        if finished and scenario.expect.outcome == "aborted":
            # A survey that outlasts a battery expects to be cut short, on all but its last dive.
            changes = {"outcome": "success", "events": (), "final": None}
            summary.apply_expectation(scenario.expect.model_copy(update=changes))
        cross_track = tree.flight.cross_track
        if cross_track.samples:
            summary.cross_track_rms, summary.cross_track_max = cross_track.rms, cross_track.worst
        summary.unfinished = tree.bookmark.step if tree.bookmark else None
        summary.warnings += [saver.problem] if saver and saver.problem else []
        dive.conclude(summary)
    if reraise_signal:
        dive.loop_result.reraise_signal()
    return summary


def _review(
    scenario: Scenario, start: Bookmark | None, hardware: Path | str | None, displays: Displays
) -> None:
    """Make the checks of `divetree check`. A simulation flies anyway, to try the supervisor."""
    from mission.preview.review import read_fix_noise, review

    fix_noise = None
    with suppress(InputError):  # connecting reports a bad link file, after the route's errors
        fix_noise = read_fix_noise(hardware)
    checked = review(scenario, hardware is not None, start, fix_noise)
    if hardware is not None:
        checked.refuse_errors()
    if displays.say:
        for finding in checked.listed(flying_anyway=True):
            displays.say(finding)
