"""The one control loop: it flies the simulator, the emulators and real vehicles."""

from vehicle.loop.control_loop import LoopResult, fly
from vehicle.loop.observers import Observer

__all__ = ["LoopResult", "Observer", "fly"]
