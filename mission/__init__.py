"""Scenarios, the behaviour trees that they become, and one call for each command."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mission.adapting import adapt as adapt
    from mission.importing.converting import import_plan as import_plan
    from mission.learning.evaluation import evaluate as evaluate
    from mission.learning.identification import identify as identify
    from mission.learning.papers import reproduce_carlucho as reproduce_carlucho
    from mission.learning.papers import reproduce_riedmiller as reproduce_riedmiller
    from mission.learning.training import train as train
    from mission.learning.training import train_avoidance as train_avoidance
    from mission.piloting.flight import Flight as Flight
    from mission.piloting.flight import StepFailed as StepFailed
    from mission.preview.review import check_scenario as check_scenario
    from mission.rehearsal.rehearsing import rehearse as rehearse
    from mission.report.dive import write_report as write_report
    from mission.report.export import export_log as export_log
    from mission.report.replay import replay_log as replay_log
    from mission.running.runner import run_scenario as run_scenario
    from mission.running.summary import Summary as Summary
    from mission.scenario.loading import load_scenario as load_scenario
    from mission.scenario.schema import Scenario as Scenario
    from mission.starter.folder import write_starter as write_starter
    from mission.steps import Manoeuvre as Manoeuvre
    from mission.steps import Task as Task
    from skills.task.tuning import tune_pid as tune_pid

# Imported on first use, so that `divetree --help` waits for none of them.
_MODULES = {
    "Flight": "mission.piloting.flight",
    "Manoeuvre": "mission.steps",
    "Scenario": "mission.scenario.schema",
    "StepFailed": "mission.piloting.flight",
    "Summary": "mission.running.summary",
    "Task": "mission.steps",
    "adapt": "mission.adapting",
    "check_scenario": "mission.preview.review",
    "evaluate": "mission.learning.evaluation",
    "export_log": "mission.report.export",
    "identify": "mission.learning.identification",
    "import_plan": "mission.importing.converting",
    "load_scenario": "mission.scenario.loading",
    "rehearse": "mission.rehearsal.rehearsing",
    "replay_log": "mission.report.replay",
    "reproduce_carlucho": "mission.learning.papers",
    "reproduce_riedmiller": "mission.learning.papers",
    "run_scenario": "mission.running.runner",
    "train": "mission.learning.training",
    "train_avoidance": "mission.learning.training",
    "tune_pid": "skills.task.tuning",
    "write_report": "mission.report.dive",
    "write_starter": "mission.starter.folder",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'mission' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})
