# SPDX-License-Identifier: GPL-2.0
"""The cases in the nested KTAP of selftests/run, and the verdict on each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from matrix import Guest

Verdict = Literal["passed", "failed", "skipped"]

TEST_START = re.compile(r"# selftests: pmcx: (\S+)")
TEST_END = re.compile(r"(not )?ok \d+ selftests: pmcx: ")
PLAN = re.compile(r"# 1\.\.(\d+)")
CASE = re.compile(r"# (not )?ok \d+ (\S+)(?: +# +(.*))?")


@dataclass
class Result:
    guest: Guest
    name: str
    verdict: Verdict
    log: list[str] = field(default_factory=list)


def judge_case(guest: Guest, name: str, match: re.Match[str], log: list[str]) -> Result:
    directive = match[3] or ""
    if match[1]:
        return Result(guest, name, "failed", log)
    if not directive.startswith(("SKIP", "XFAIL", "XPASS")):
        return Result(guest, name, "passed")
    need = re.fullmatch(r"SKIP needs (\S+)", directive)
    if need and not guest.meets(need[1]):
        return Result(guest, name, "skipped")
    return Result(guest, name, "failed", [f"'{directive}', but this guest must run the case"])


def judge_test(guest: Guest, test: str, lines: list[str]) -> Iterator[Result]:
    log: list[str] = []
    results: list[Result] = []
    planned, succeeded = 0, False
    for line in lines:
        if match := CASE.match(line):
            results.append(judge_case(guest, f"{test}:{match[2]}", match, log))
            log = []
            continue
        if match := PLAN.match(line):
            planned = int(match[1])
        elif match := TEST_END.match(line):
            succeeded = not match[1]
        log.append(line)
    yield from results
    explained = succeeded or any(result.verdict == "failed" for result in results)
    if not results or len(results) != planned or not explained:
        log.append(f"ended badly, after {len(results)} of {planned} cases")
        yield Result(guest, test, "failed", log)


def judge_output(guest: Guest, tests: list[str], output: str) -> Iterator[Result]:
    sections: dict[str, list[str]] = {test: [] for test in tests}
    section: list[str] = []
    for line in output.splitlines():
        if match := TEST_START.fullmatch(line):
            section = sections[match[1]]
        else:
            section.append(line)
    for test, lines in sections.items():
        yield from judge_test(guest, test.split(":")[0], lines)


def never_run(results: list[Result]) -> Iterator[Result]:
    ran = {result.name for result in results if result.verdict != "skipped"}
    for name, result in {r.name: r for r in results if r.name not in ran}.items():
        yield Result(result.guest, name, "failed", ["skipped in every guest of its rig: lines"])
