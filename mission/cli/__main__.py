"""Lets `python -m mission.cli` stand for `divetree`."""

from mission.cli.app import main

if __name__ == "__main__":
    main()
