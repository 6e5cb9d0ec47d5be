"""What a rehearsal costs, and whether real plans import right, through the command line.

python benchmarks/planning.py rehearsal  100 runs of a ten-minute Nessie survey
python benchmarks/planning.py plans DIR  real plans against the manifest.json beside them
"""

import argparse
import json
import math
import tempfile
from pathlib import Path

from measuring import divetree

from vehicle.files import read_document, write_yaml

SURVEY = {
    "name": "Ten-minute survey",
    "vehicle": "nessie",
    "world": {"depth": 10, "current": {"east": 0.05}},
    "limits": {"max_depth": 6, "fence": [[-8, -8], [-8, 20], [38, 20], [38, -8]]},
    "mission": [
        {"dive": 3},
        {"lawnmower": {"area": [[0, 0], [29, 0], [29, 12], [0, 12]], "spacing": 2}},
        "return_home",
        "surface",
    ],
}


def rehearsal(folder: Path, runs: int) -> None:
    write_yaml(folder / "survey.yaml", SURVEY)
    cost = divetree("rehearse", folder / "survey.yaml", "--runs", runs, "--json")
    result, took = cost.result, f"{cost.seconds:.0f} s and {cost.megabytes:.0f} MB"
    durations = [run["duration"] for run in result["scenarios"][0]["results"]]
    mean = sum(durations) / len(durations)
    print(f"{result['passed']} of {runs} passed, of {mean:.0f} s on average, in {took}")


def plans(folder: Path, data: Path) -> None:
    for entry in json.loads((data / "manifest.json").read_text())["files"]:
        expected, out = entry["expected"], folder / f"{entry['file']}.yaml"
        divetree(
            "import", data / entry["file"], "--vehicle", "bluerov2", "--depth", 2, "--out", out
        )
        scenario = read_document(out).data
        paths = [step["path"] for step in scenario["mission"] if "path" in step]
        points = [path | point for path in paths for point in path["waypoints"]]
        pairs = [(scenario["origin"], expected.get("home") or expected["first"])]
        if expected["waypoints"]:
            assert len(points) == expected["waypoints"]
            pairs += [(points[0], expected["first"]), (points[-1], expected["last"])]
        for polygon in expected.get("fence_polygons", []):
            assert len(scenario["limits"]["fence"]) == polygon["vertices"]
            pairs.append((scenario["limits"]["fence"][0], polygon["first"]))
        error = max(math.dist((got["lat"], got["lon"]), right[:2]) for got, right in pairs)
        levels = {f"{key} {p[key]}" for p in points for key in ("depth", "altitude") if key in p}
        print(f"{entry['file']}: {len(points)} waypoints, {sorted(levels)}, within {error:.0e}°")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["rehearsal", "plans"])
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "rehearsal":
            rehearsal(Path(folder), options.runs)
        else:
            plans(Path(folder), options.data or parser.error("name the folder of plans"))


if __name__ == "__main__":
    main()
