#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""coverage.py KBUILD RUN...: the module's lines that any run reached, and the others."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

TARGET = 0.9


def count_lines(kbuild: Path, runs: list[Path]) -> Counter[tuple[str, int]]:
    counts: Counter[tuple[str, int]] = Counter()
    for run in runs:
        data = list(run.glob("module/**/*.gcda"))
        for path in data:
            shutil.copy(kbuild / path.relative_to(run).with_suffix(".gcno"), path.parent)
        output = subprocess.check_output(["gcov", "--json-format", "--stdout", *data])
        for source in (file for line in output.splitlines() for file in json.loads(line)["files"]):
            name = source["file"].rpartition("kbuild/")[2].removeprefix("./")
            if name.startswith("module/"):
                for line in source["lines"]:
                    counts[name, line["line_number"]] += line["count"]
    return counts


def main() -> int:
    counts = count_lines(Path(sys.argv[1]), [Path(run) for run in sys.argv[2:]])
    missed = sorted(place for place, count in counts.items() if not count)
    for name, places in groupby(missed, key=lambda place: place[0]):
        print(f"not reached in {name}:", *(line for _, line in places))
    reached = len(counts) - len(missed)
    print(f"{reached} of {len(counts)} lines, {reached / len(counts):.1%}")
    return 0 if reached >= TARGET * len(counts) else 1


if __name__ == "__main__":
    sys.exit(main())
