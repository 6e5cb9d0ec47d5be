"""Saving how far a mission has got, and starting from there or from a chosen step."""

import hashlib
import json
import re
import threading
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from mission.scenario.schema import Scenario
from mission.tree.bookmark import Bookmark
from mission.tree.mission import MissionTree
from vehicle.errors import InputError
from vehicle.files import read_bytes, unknown_name, write_atomically

PROGRESS_FILE = "progress.json"
SAVE_INTERVAL = 2.0  # s of host time
MAX_PROGRESS_BYTES = 1_000_000
CLOSING_TIME = 5.0  # s that a stalled disk is given at the end


class Progress(BaseModel):
    format: Literal[1] = 1
    mission: str  # a digest of the steps
    bookmark: Bookmark | None  # None once the mission is finished


def _digest(scenario: Scenario) -> str:
    steps = [step.written() for step in scenario.mission]
    return hashlib.sha256(json.dumps(steps, sort_keys=True).encode()).hexdigest()


def starting_point(
    scenario: Scenario, start: str | Bookmark | None, resume: Path | str | None
) -> Bookmark | None:
    """Return where `--from` or `--resume` begins, or None for the first step."""
    if start is not None and resume is not None:
        raise InputError("give --from or --resume, not both")
    if resume is not None:
        return saved_bookmark(scenario, Path(resume))
    return bookmark_at(scenario, start) if isinstance(start, str) else start


def saved_bookmark(scenario: Scenario, earlier: Path) -> Bookmark:
    """Return where an earlier dive stopped, given its folder or its progress file."""
    path = earlier / PROGRESS_FILE if earlier.is_dir() else earlier
    try:
        progress = Progress.model_validate_json(read_bytes(path, MAX_PROGRESS_BYTES))
    except ValidationError as error:
        newer = any(problem["loc"] == ("format",) for problem in error.errors())
        cause = "is of a newer format: upgrade divetree" if newer else "is not a dive's progress"
        raise InputError(f"this file {cause}", path) from None
    if progress.mission != _digest(scenario):
        raise InputError(
            "that dive flew other steps than this scenario has now; choose a step with --from", path
        )
    if progress.bookmark is None:
        raise InputError("that dive finished its mission, so there is nothing to resume", path)
    return progress.bookmark


def bookmark_at(scenario: Scenario, step: str) -> Bookmark:
    """Return the start of a step, named by its label, its path, or its numbers as in `3.1`.

    The level and the payloads are those that the steps before it would have left.
    """
    nodes = list(scenario.outline.descendants())
    numbers = re.split(r"[./]", step) if re.fullmatch(r"[\d./]+", step) else None
    found = [
        node
        for node in nodes
        if step in (node.path, node.step.label) or numbers == re.findall(r"(\d+) ", node.path)
    ]
    if not found:
        labels = [node.step.label for node in nodes if node.step.label]
        valid = [*labels, *(node.path for node in scenario.outline.children)]
        raise InputError(f"--from: {unknown_name('step', step, valid)}")
    if len(found) > 1:
        paths = ", ".join(f"'{node.path}'" for node in found[:10])
        raise InputError(f"--from: several steps are called '{step}'; give one of {paths}")
    visit = scenario.route.visits.get(found[0].path)
    if visit is None:
        raise InputError(f"--from: '{step}' is a monitor; start from the step that it watches")
    pose = None if found[0].step.starts_anywhere() else visit.pose
    return Bookmark(step=found[0].path, level=visit.pose.level, pose=pose, payloads=visit.payloads)


class ProgressSaver:
    """Keeps the tree's bookmark on disk from a thread of its own, so that no tick waits for it."""

    def __init__(self, scenario: Scenario, tree: MissionTree, folder: Path) -> None:
        self.problem: str | None = None
        self._digest, self._tree, self._path = _digest(scenario), tree, folder / PROGRESS_FILE
        self._saved: Bookmark | None = None
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._keep_saving, name="progress", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join(CLOSING_TIME)

    def _keep_saving(self) -> None:
        ended = False
        while not ended:
            ended = self._done.wait(SAVE_INTERVAL)
            bookmark = self._tree.bookmark
            if bookmark == self._saved and not (ended and self._tree.outcome == "success"):
                continue
            progress = Progress(mission=self._digest, bookmark=bookmark)
            try:
                write_atomically(self._path, progress.model_dump_json().encode())
                self._saved, self.problem = bookmark, None
            except InputError as error:
                self.problem = f"progress was not saved: {error}"
