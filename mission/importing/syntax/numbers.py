"""Numbers and angles as people and spreadsheets write them. Each returns None for anything else."""

import math
import re

_DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?", re.IGNORECASE)
_PART = r"([0-9]{1,3}(?:\.[0-9]+)?)"
# U+FFFD is what is left of a degree sign in a file that is not UTF-8.
_GAP = r"[°º˚\ufffd'′’\"″”:\s]"
_ANGLE = re.compile(
    rf"([-+NSEW]?) ?{_PART}(?:{_GAP}+{_PART}(?:{_GAP}+{_PART})?)?{_GAP}*([NSEW]?)", re.IGNORECASE
)
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", ",": "."})


def decimal(text: str) -> float | None:
    """Read a finite number with a decimal point or comma."""
    text = text.strip().translate(_TYPOGRAPHY)
    return float(text) if _DECIMAL.fullmatch(text) and math.isfinite(float(text)) else None


def angle(text: str, hemispheres: str) -> float | None:
    """Read degrees, with any minutes and seconds. `hemispheres` is "NS" or "EW"."""
    if (plain := decimal(text)) is not None:
        return plain
    match = _ANGLE.fullmatch(text.strip().translate(_TYPOGRAPHY))
    if not match:
        return None
    before, *written, after = match.groups()
    parts, side = [float(part) for part in written if part], (before + after).upper()
    whole = all(part.is_integer() for part in parts[:-1])
    if side not in ("", "+", "-", *hemispheres) or not whole or max(parts[1:], default=0) >= 60:
        return None
    degrees = sum(part / 60**power for power, part in enumerate(parts))
    return -degrees if side in ("-", "S", "W") else degrees
