"""How each dive of a report is told from the other."""

from typing import NamedTuple

from mission.report.digest import Digest

LIMIT_COLOUR = "#c01c28"


class Shades(NamedTuple):
    main: str  # what really happened
    light: str  # what was measured
    dark: str  # what was asked for


SHADES = (Shades("#0072b2", "#7cc3ee", "#16212e"), Shades("#d55e00", "#f2b27f", "#7a3500"))


class Shown(NamedTuple):
    """A dive on the page."""

    digest: Digest
    shades: Shades
    tag: str  # a letter, or nothing for a dive that is alone

    def named(self, text: str) -> str:
        return f"{self.tag}: {text}" if self.tag else text
