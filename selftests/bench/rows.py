# SPDX-License-Identifier: GPL-2.0
"""What the benchmark measures: the rows of the table, and the guest of each."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Guest:
    kernel: str = "6.12"
    cpus: int = 16

    @property
    def parallel(self) -> bool:
        """With time counted in instructions, so many CPUs do not boot."""
        return self.cpus > 16


@dataclass(frozen=True)
class Row:
    """One operation. `command` is bench's arguments, with {} for the subject;
    `commands` replaces it where the subjects are different programs.
    """

    name: str
    title: str
    command: str
    peers: tuple[str, ...] = ("perf",)
    target: float | None = None
    subject: str = "pmcx"
    guest: Guest = Guest()
    commands: tuple[tuple[str, str], ...] = ()

    @property
    def needs_rig(self) -> bool:
        """It is for another guest, or would disturb a machine that is in use."""
        return self.guest != Guest() or any(
            line.startswith(("with_policy", "without_module")) for _, line in self.commands)

    def alone(self) -> "Row":
        return replace(self, peers=())

    def script(self, subject: str) -> str:
        return dict(self.commands).get(subject) or f"bench {self.command.format(subject)}"


def programs(name: str, title: str, target: float | None, **lines: str) -> Row:
    """A row of whole commands; the first is pmcx's."""
    return Row(name, title, "", tuple(lines)[1:], target, commands=tuple(
        (subject, f"bench command any {line}") for subject, line in lines.items()))


def idle(operation: str, title: str) -> Row:
    """The whole cost of an operation, with the module idle and without it."""
    line = f"bench {operation} nobody"
    return Row(f"idle-{operation}", title, "", ("no module",), commands=(
        ("pmcx", line), ("no module", f"without_module {line}")))


def unpooled(row: Row) -> Row:
    return replace(row, name=f"unpooled-{row.name}", title=f"{row.title}, outside the pool",
                   subject="pmcx-unpooled", peers=("perf",), target=1)


def vary(row: Row, suffix: str, title: str, arguments: str) -> Row:
    return replace(row, name=f"{row.name}-{suffix}", title=title, target=None,
                   command=f"{row.command} {arguments}")


def elsewhere(row: Row, guest: Guest) -> Row:
    on_kernel = guest.kernel != Guest.kernel
    suffix, place = ((guest.kernel, f"Linux {guest.kernel}") if on_kernel else
                     (f"{guest.cpus}cpus", f"{guest.cpus} CPUs"))
    return replace(row, name=f"{row.name}-{suffix}", title=f"{row.title} ({place})",
                   guest=guest, target=None)


MSR_PEERS = ("msr-safe", "msr.ko")

SWITCH = Row("switch", "Added to a context switch, 4 events per task", "switch {}", target=20)
CGROUP_SWITCH = Row("switch-cgroup", "Added to a context switch, 4 events of 50 cgroups",
                    "switch-cgroup {} -n 50", target=20)
CGROUPS = Row("read-cgroups", "Read 4 events of 50 cgroups on all CPUs",
              "read-cgroups {} -n 50", target=15)
MAPPED = Row("read-mapped", "Read 4 events of this thread, no system call",
             "read-mapped {}", ("perf", "PAPI"), 2)
THREAD = Row("read-thread", "Read 4 events of this thread, by system call",
             "read-thread {}", target=2)
RESTART = Row("restart", "Stop and start 4 events", "restart {}", ("perf", "PAPI"), 8)
CPUS = Row("read-cpus", "Read 4 events on all CPUs", "read-cpus {}", target=2)
OPEN = Row("open", "Open and close 4 events that the pool already runs", "open {}", target=4)
BATCH = Row("batch-here", "16 MSRs on this CPU", "batch-here {} -n 16", MSR_PEERS, 4)
BATCH_ALL = Row("batch-all", "16 MSRs on all CPUs", "batch-everywhere {} -n 16", MSR_PEERS, 3.5)
MSR = Row("msr-here", "1 MSR on this CPU", "msr-here {}", MSR_PEERS, 1.1)
REMOTE = Row("msr-there", "1 MSR on another CPU", "msr-there {}", MSR_PEERS, 2)
WATCH = Row("watch", "Latest value of a watched MSR", "watch {}", ("msr.ko",), 20)
SAMPLE = Row("sample", "One sample (IP, TID, time, CPU)", "sample {}", target=1.6)

HEADLINE = [SWITCH, CGROUP_SWITCH, CGROUPS, MAPPED, THREAD, RESTART, CPUS, OPEN,
            BATCH, BATCH_ALL, MSR, REMOTE, WATCH, SAMPLE]

SIZES = [
    vary(SWITCH, "1event", "Added to a context switch, 1 event", "-e 1"),
    vary(SWITCH, "5events", "Added to a context switch, 5 events (past the budget)", "-e 5"),
    vary(SWITCH, "200clients", "Added to a context switch, 200 clients per task", "-c 200"),
    Row("switch-tree", "Added to a switch within one counted process tree", "switch-tree {}"),
    Row("switch-bystander", "Added to a switch of tasks that nobody counts",
        "switch-bystander {}"),
    vary(CGROUP_SWITCH, "1", "Added to a context switch within 1 cgroup", "-n 1"),
    vary(CGROUP_SWITCH, "500", "Added to a context switch, 500 cgroups", "-n 500"),
    vary(CGROUP_SWITCH, "5000", "Added to a context switch, 5,000 cgroups", "-n 5000"),
    Row("fork", "Added to a fork and exit", "fork {}"),
    vary(MAPPED, "1event", "Read 1 event, no system call", "-e 1"),
    vary(THREAD, "1event", "Read 1 event, by system call", "-e 1"),
    vary(THREAD, "5events", "Read 5 events, by system call (past the budget)", "-e 5"),
    vary(THREAD, "200clients", "Read 4 events, as one of 200 clients", "-c 200"),
    Row("read-process-1000", "Read 4 events of 1,000 threads", "read-process {} -n 1000"),
    Row("read-process-10000", "Read 4 events of 10,000 threads", "read-process {} -n 10000"),
    vary(CGROUPS, "1", "Read 4 events of 1 cgroup", "-n 1"),
    vary(CGROUPS, "500", "Read 4 events of 500 cgroups", "-n 500"),
    replace(vary(CGROUPS, "5000", "Read 4 events of 5,000 cgroups", "-n 5000"), peers=()),
    Row("memory", "Kernel memory for 4 events of 500 cgroups", "memory {} -n 500", target=4),
    *map(unpooled, (SWITCH, THREAD, RESTART, CPUS)),
    replace(unpooled(OPEN), title="Open and close 4 events, outside the pool"),
    vary(BATCH, "1", "A batch of 1 MSR", "-n 1"),
    vary(BATCH_ALL, "20000", "A batch of 20,000 MSRs", "-n 1250"),
    replace(vary(BATCH_ALL, "200000", "A batch of 200,000 MSRs", "-n 12500"), peers=("msr-safe",)),
    replace(MSR, name="msr-here-policy", title="1 MSR, under a policy of 8,192 rules",
            target=None, commands=(("pmcx", "with_policy 8192 bench msr-here pmcx"),)),
    idle("switch", "A whole context switch, with no client"),
    idle("fork", "A whole fork and exit, with no client"),
    idle("tick", "The ticks of 20 ms, with no client"),
]

EVENTS = "instructions,cycles,branches,branch-misses"
RECORD = "-e instructions:u -c 100000 -- seq 300000"

COMMANDS = [
    programs("stat", "`stat -- true`", 3, pmcx="-- pmcx stat -- true", perf="-- perf stat -- true"),
    programs("stat-4events", "`stat -e` 4 events `-- true`", 3,
             pmcx=f"-- pmcx stat -e {EVENTS} -- true", perf=f"-- perf stat -e {EVENTS} -- true"),
    programs("rdmsr", "`rdmsr -a`", 1, pmcx="-- pmcx rdmsr -a 0xe8", rdmsr="-- rdmsr -a 0xe8"),
    programs("record", "`record` and its report, of `seq 300000`", 2,
             pmcx=f"-- sh -c 'pmcx record {RECORD}'",
             perf=f"-- sh -c 'perf record --no-bpf-event -BN -o /tmp/pmcx-bench {RECORD} && "
                  "perf report --stdio -i /tmp/pmcx-bench && rm /tmp/pmcx-bench'"),
    programs("export-200", "A scrape (`export --once`) of 200 cgroups", None,
             pmcx="-n 200 -- pmcx export --once"),
    programs("export-2000", "A scrape of 2,000 cgroups", None,
             pmcx="-n 2000 -- pmcx export --once"),
    Row("export-memory", "Peak resident size in a scrape of 2,000 cgroups",
        "command-memory {} -n 2000 -- pmcx export --once", ()),
    *(Row(f"policy-{rules}", f"`policy load`, {rules:,} rules", "", (), commands=(
        ("pmcx", f"with_policy {rules} bench command any -- pmcx policy load /tmp/policy"),))
      for rules in (819, 8192)),
]

MACHINES = [
    *(elsewhere(row, Guest(cpus=cpus)) for cpus in (2, 64) for row in (CGROUPS, CPUS, BATCH_ALL)),
    *(elsewhere(row, Guest(kernel="6.1")) for row in HEADLINE),
]

SECTIONS = {
    "Operations": HEADLINE,
    "Other sizes": SIZES,
    "Commands": COMMANDS,
    "Other machines": MACHINES,
}
