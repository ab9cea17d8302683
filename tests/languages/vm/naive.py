"""A second interpreter, which shares no code with the real one and works on plain text."""

import re
from ctypes import c_int16, c_uint16


class Stop(Exception):
    pass


def signed(number):
    return c_int16(number).value


def bits(number):
    return format(c_uint16(number).value, "016b")


class Naive:
    def __init__(self, threads=1):
        self.code, self.labels, self.inputs = {}, {}, {}
        self.schedule, self.turn, self.taken = [0], 0, 0
        self.limit, self.room = 10_000, 64
        self.memory, self.out, self.locks, self.error = [0] * 256, {}, {}, "NONE"
        names = ["IP", "Z", "N", "C", "HALTED", *(f"R{n}" for n in range(8))]
        self.threads = [{**dict.fromkeys(names, 0), "STACK": []} for _ in range(threads)]

    @classmethod
    def from_source(cls, source):
        lines = [line.strip() for line in source.splitlines()]
        given = dict(f"{line} ".split(" ", 1) for line in lines if line.startswith("."))
        entries = re.findall(r"\w+", given.get(".threads", ""))
        self = cls(len(entries) or 1)
        for line in lines:
            if line.endswith(":"):
                self.labels[line[:-1]] = len(self.code)
            elif line and not line.startswith("."):
                self.code[len(self.code)] = line
        for thread, entry in zip(self.threads, entries, strict=False):
            thread["IP"] = self.labels[entry]
        self.inputs = dict(enumerate(numbers(given.get(".input", ""))))
        self.schedule = numbers(given.get(".schedule", "0"))
        self.limit = int(given.get(".limit", self.limit))
        self.room = int(given.get(".stack", self.room))
        self.take(given.get(".state", ""))
        return self

    @classmethod
    def from_prompt(cls, prompt):
        """Knows only what the prompt says: a limit that it leaves out is no limit."""

        def fact(name, default=""):
            found = re.search(rf"^{name}: (.*)", prompt, re.M)
            return found[1] if found else default

        state = prompt.split("State:\n")[1].split("\n\n")[0]
        self = cls(state.count("IP="))
        self.code = {int(ip): text for ip, text in re.findall(r"^(\d+): (.*)", prompt, re.M)}
        self.labels = {name: int(ip) for name, ip in re.findall(r"(\w+)=(\d+)", fact("Labels"))}
        self.inputs = {int(k): int(v) for k, v in re.findall(r"(\d+)\]=(\S+)", fact("Inputs"))}
        self.schedule = numbers(fact("Schedule", "0"))
        self.limit = int(fact("Step limit", 10**9))
        self.room = int(fact("Stack size", 10**9))
        self.taken = int(fact("Steps taken", 0))
        for line in state.splitlines():
            self.take(line, int(line[1]) if re.match(r"T\d:", line) else 0)
        return self

    def take(self, text, thread=0):
        for name, slot, held in re.findall(r"(\w+)(?:\[(\d+)\])?=(\[.*?\]|[\w-]+)", text):
            if held == "_" or name == "ERROR":
                continue
            if name == "STACK":
                self.threads[thread][name] = numbers(held)
            elif slot:
                shared = {"M": self.memory, "OUT": self.out, "LOCK": self.locks}[name]
                shared[int(slot)] = int(held.lstrip("T"))
            elif name == "TURN":
                self.turn = int(held)
            else:
                self.threads[thread][name] = int(held)

    def run(self, most=None):
        states = []
        while len(states) != most and self.error == "NONE":
            if all(thread["HALTED"] for thread in self.threads):
                break
            try:
                self.step()
            except Stop as stop:
                self.error = str(stop)
            self.taken += 1
            states.append(self.snapshot())
        return states

    def snapshot(self):
        state = {"ERROR": self.error}
        for number, thread in enumerate(self.threads):
            prefix = f"T{number}." if len(self.threads) > 1 else ""
            for name, held in thread.items():
                if held != []:
                    state[prefix + name] = tuple(held) if name == "STACK" else held
        if len(self.threads) > 1:
            state["TURN"] = self.turn
        state |= {f"M[{at}]": held for at, held in enumerate(self.memory) if held}
        state |= {f"OUT[{at}]": held for at, held in self.out.items()}
        return state | {f"LOCK[{at}]": held for at, held in self.locks.items()}

    def step(self):
        if self.taken >= self.limit:
            raise Stop("MAX_STEPS_EXCEEDED")
        places = list(range(len(self.schedule)))
        for place in places[self.turn :] + places[: self.turn]:
            me = self.schedule[place]
            thread = self.threads[me]
            line = self.code.get(thread["IP"], "")
            if thread["HALTED"] or (line.startswith("LOCK") and numbers(line)[0] in self.locks):
                continue
            if not line:
                raise Stop("IP_OOB")
            thread["IP"] = self.execute(me, thread, *line.replace(",", "").split())
            self.turn = 0 if place == places[-1] else place + 1
            return
        raise Stop("DEADLOCK")

    def execute(self, me, t, op, *args):
        def get(word):
            return t[word] if word in t else signed(int(word))

        def cell(word):
            address = sum(t.get(term) if term in t else int(term) for term in terms(word))
            if address not in range(256):
                raise Stop("BAD_ADDRESS")
            return address

        if op in ("PUSH", "CALL") and len(t["STACK"]) >= self.room:
            raise Stop("STACK_OVERFLOW")
        if op in ("POP", "RET") and not t["STACK"]:
            raise Stop("STACK_UNDERFLOW")
        z, n, c = t["Z"], t["N"], t["C"]
        jumps = {"JMP": 1, "JZ": z, "JNZ": 1 - z, "JL": n, "JLE": n + z, "JG": n + z == 0}
        jumps |= {"JGE": (n, z) != (1, 0), "JC": c, "JNC": 1 - c}
        if op in jumps:
            return self.labels[args[0]] if jumps[op] else t["IP"] + 1
        if op == "HALT":
            t["HALTED"] = 1
            return t["IP"]
        if op == "CALL":
            t["STACK"].append(t["IP"] + 1)
            return self.labels[args[0]]
        if op == "RET":
            return t["STACK"].pop()
        if op in ("CONST", "MOV"):
            t[args[0]] = get(args[1])
        elif op == "LOAD":
            t[args[0]] = self.memory[cell(args[1])]
        elif op == "STORE":
            self.memory[cell(args[0])] = get(args[1])
        elif op == "READ":
            if numbers(args[1])[0] not in self.inputs:
                raise Stop("OOB_INPUT")
            t[args[0]] = self.inputs[numbers(args[1])[0]]
        elif op == "WRITE":
            self.out[numbers(args[0])[0]] = get(args[1])
        elif op == "PUSH":
            t["STACK"].append(get(args[0]))
        elif op == "POP":
            t[args[0]] = t["STACK"].pop()
        elif op == "LOCK":
            self.locks[numbers(args[0])[0]] = me
        elif op == "UNLOCK":
            if self.locks.get(numbers(args[0])[0]) != me:
                raise Stop("BAD_UNLOCK")
            del self.locks[numbers(args[0])[0]]
        elif op == "XADD":
            at, amount = cell(args[1]), get(args[2])
            t[args[0]], self.memory[at] = self.memory[at], signed(self.memory[at] + amount)
        elif op == "CAS":
            at = cell(args[0])
            t["Z"] = 1 if self.memory[at] == get(args[1]) else 0
            self.memory[at] = get(args[2]) if t["Z"] else self.memory[at]
        elif op != "NOP":
            stored = op not in ("CMP", "TEST")
            result, carry = arithmetic(op, *map(get, args[stored:]))
            if stored:
                t[args[0]] = signed(result)
            t["Z"], t["N"], t["C"] = int("1" not in bits(result)), int(bits(result)[0]), int(carry)
        return t["IP"] + 1


def arithmetic(op, a, b=0):
    ua, ub = int(bits(a), 2), int(bits(b), 2)
    if op in ("DIV", "MOD"):
        if b == 0:
            raise Stop("DIV_BY_ZERO")
        return (int(a / b) if op == "DIV" else a - b * int(a / b)), 0
    if op in ("SHL", "SHR"):
        word, out = bits(a), "0"
        for _ in range(int(bits(b)[-4:], 2)):
            out, word = (word[0], word[1:] + "0") if op == "SHL" else (word[-1], "0" + word[:-1])
        return int(word, 2), out
    return {
        "ADD": (ua + ub, ua + ub >= 2**16),
        "SUB": (ua - ub, ua - ub < 0),
        "CMP": (ua - ub, ua - ub < 0),
        "TEST": (a, 0),
        "MUL": (a * b, not -(2**15) <= a * b < 2**15),
        "AND": (ua & ub, 0),
        "OR": (ua | ub, 0),
        "XOR": (ua ^ ub, 0),
        "NOT": (65535 - ua, 0),
    }[op]


def numbers(text):
    return [int(word) for word in re.findall(r"-?\d+", text)]


def terms(address):
    return re.findall(r"R\d|[+-]?\d+", address)
