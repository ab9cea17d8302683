"""The VM's figures in docs/vm.md: generation, agreement, planted faults and the reader's scaling.

Run from the repository's root: python -m benchmarks.vm
"""

import random
import sys
import time
from collections import Counter

from deskcheck.languages.vm.comparison import first_deviation, score_fields
from deskcheck.languages.vm.generator import TIERS, Shape, generate
from deskcheck.languages.vm.isa import OPCODES, ErrorCode
from deskcheck.languages.vm.notation import write_trace
from deskcheck.languages.vm.reader import read_states
from deskcheck.studies.vm.tasks import excerpt
from tests.languages.vm.naive import Naive
from tests.languages.vm.planting import KINDS, plant

PROGRAMS = 10_000
FAULTS_OF_EACH_KIND = 1000


def generation():
    wall, cpu = time.perf_counter(), time.process_time()
    made = list(generate(0, Shape(), TIERS, PROGRAMS // len(TIERS)))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    distinct = len({each.source for each in made})
    repeats = made == list(generate(0, Shape(), TIERS, PROGRAMS // len(TIERS)))
    print(f"{distinct:,} distinct programs in {wall:.1f} s ({cpu:.1f} CPU-s); repeats: {repeats}")
    return made, distinct == PROGRAMS and repeats and cpu < 60


def census(made):
    agree, opcodes, errors, flags, totals = 0, set(), Counter(), Counter(), Counter()
    for each in made:
        truth = excerpt(each.source)
        agree += truth.states == Naive.from_source(each.source).run()
        errors[truth.states[-1]["ERROR"]] += 1
        score = score_fields(truth.program, truth.before, truth.states, [])
        totals.update(fields=score.fields, changed=score.changed, **{each.tier: len(truth.steps)})
        for step in truth.steps:
            opcodes.add(step.opcode)
            if step.opcode in ("ADD", "SUB", "MUL", "CMP"):
                prefix = truth.program.prefixes[step.thread]
                flags.update({"all": 1, **{flag: step.state[prefix + flag] for flag in "ZNC"}})
    print(f"{agree:,} agree with the naive interpreter; ends: {dict(errors.most_common())}")
    print("mean steps:", {tier: round(totals[tier] * len(TIERS) / len(made)) for tier in TIERS})
    print("set by ADD, SUB, MUL, CMP:", {f: f"{flags[f] / flags['all']:.0%}" for f in "ZNC"})
    print(f"copying gets {1 - totals['changed'] / totals['fields']:.1%} of the traces' fields")
    return agree == len(made) and opcodes >= set(OPCODES) and set(errors) >= set(ErrorCode)


def planted_faults(made):
    truths = [excerpt(each.source) for each in made[:2000]]
    chance, found, cancelled = random.Random(0), 0, 0
    for kind in KINDS:
        tried = 0
        while tried < FAULTS_OF_EACH_KIND:
            truth = chance.choice(truths)
            if planted := plant(truth, kind, chance):
                step, claimed = planted
                deviation = first_deviation(truth, claimed)
                tried += 1
                found += (deviation.step, deviation.kind) == (step, kind)
                cancelled += claimed[-1] == truth.states[-1]
    total = len(KINDS) * FAULTS_OF_EACH_KIND
    print(f"step and kind found for {found:,} of {total:,} planted faults, {cancelled:,} cancelled")
    return found == total


def reader_scaling():
    truth = excerpt(".limit 64\nL: ADD R1, R1, 1\nJMP L")
    units = [write_trace(truth.program, truth.states), "IP=1 ", "R1==", "LOCK={T0 ", "[", "|", "1 "]
    worst = 0
    for unit in units:
        seconds = []
        for size in (100_000, 1_000_000):
            start = time.process_time()
            read_states("Z=" + unit * (size // len(unit)), truth.program, truth.before)
            seconds.append(time.process_time() - start)
        worst = max(worst, seconds[1] / max(seconds[0], 0.005))
        print(f"reading 1 MB of {unit[:10]!r}: {seconds[1]:.2f} CPU-s")
    print(f"10 times the text takes at most {worst:.0f} times as long")
    return worst < 20


if __name__ == "__main__":
    programs, fast = generation()
    sys.exit(not all([fast, census(programs), planted_faults(programs), reader_scaling()]))
