"""What the imitations share: the script, the records, the bill, streaming and batches."""

import asyncio
import inspect
import json
import random
import re
import time
import uuid
from collections import Counter, namedtuple
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

from aiohttp import web

from tests.scripted_server import ScriptedServer

Call = namedtuple("Call", "name arguments id", defaults=[None])
Odd = namedtuple("Odd", "name say", defaults=["so far so good"])  # `say`, where a reply begins

# A gateway's faults, not a vendor's: the connection drops, or closes cleanly before the last event.
BROKEN = frozenset({"stream cut", "stream ends early"})


@dataclass(frozen=True)
class Say:
    text: str = ""
    thinking: str = "hm"
    calls: tuple = ()
    cut_off: bool = False
    cached_tokens: int = 0
    delay_seconds: float = 0


@dataclass
class Request:
    body: dict
    headers: dict
    model: str
    stream: bool = False
    batched: bool = False
    at: float = field(default_factory=time.monotonic)
    status: int | None = None  # None until answered, and in a line that expired
    turns: list = field(default_factory=list)  # (role, text), with "tool" for a result
    max_tokens: int | None = None
    thinking: bool = False
    lost_thinking: bool = False  # a call came back without its thinking, and the vendor let it pass
    truncated: bool = False
    ignored: set = field(default_factory=set)  # settings that were accepted, and did nothing

    @property
    def prompt(self):
        return next((text for role, text in reversed(self.turns) if role == "user"), "")

    @property
    def results(self):
        return [text for role, text in self.turns if role == "tool"]

    @property
    def prompt_tokens(self):
        return sum(len(text.split()) for _, text in self.turns)


class Refusal(Exception):
    def __init__(self, status, body, headers=None):
        self.status, self.body, self.headers = status, body, headers


def new_id(prefix):
    return prefix + uuid.uuid4().hex[:24]


def text_of(content):
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def sse(data, named=False):
    return (f"event: {data['type']}\n" if named else "") + f"data: {json.dumps(data)}\n\n"


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


class Vendor(ScriptedServer):
    """A subclass reads and checks a request, and words the reply `whole` and as `events`."""

    call_prefix = "call_"
    stream_type = "text/event-stream"
    base_path = ""

    def __init__(self, script):
        super().__init__(script)
        self.url = f"http://127.0.0.1:{self.port}{self.base_path}"
        self.key = f"{type(self).__name__.lower()}-test-key"
        self.billed = Counter()  # thinking is counted in completion too, and cached in prompt
        self.thoughts = {}  # by call id: the sealed thinking that led to the call
        self._bugs = []

    def __exit__(self, *details):
        super().__exit__(*details)
        if self._bugs:  # or a script's failed assertion would pass for a 500, and be retried
            raise self._bugs[0]

    @property
    def env(self):
        return dict(zip(self.variables, (self.url, self.key), strict=False))

    def authorise(self, headers):
        if headers.get("Authorization") != f"Bearer {self.key}":
            raise self.errors["bad key"]

    async def _start(self):
        @web.middleware
        async def refusing(http, handler):
            try:
                return await handler(http)
            except Refusal as refusal:
                refusal.__traceback__ = None
                status, headers = refusal.status, refusal.headers
                return web.json_response(refusal.body, status=status, headers=headers)
            except (web.HTTPException, ConnectionError):
                raise
            except Exception as bug:
                self._bugs.append(bug)
                raise

        app = web.Application(client_max_size=1 << 28, middlewares=[refusing])
        app.add_routes(self.routes())
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True
        )
        await self._runner.setup()
        await web.SockSite(self._runner, self._socket, backlog=4096).start()

    def record(self, body, http, batched=False):
        model = http.match_info.get("model") or body.get("model")
        request = Request(body, http.headers, model, bool(body.get("stream")), batched)
        self.read(request, http)
        self.requests.append(request)
        return request

    async def generate(self, http):
        request = self.record(await http.json(), http)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            out = await self.answer(request)
            await asyncio.sleep(out.delay_seconds)
        finally:
            self.in_flight -= 1
        assert out.odd != "expired", "only a line of a batch can expire"
        if request.stream:
            pieces, kind = list(self.events(request, out)), self.stream_type
        else:
            pieces, kind = halves(json.dumps(self.whole(request, out))), "application/json"
        response = web.StreamResponse(headers={"Content-Type": kind})
        await response.prepare(http)
        for piece in pieces[: len(pieces) // 2] if out.odd in BROKEN else pieces:
            await response.write(piece.encode())
        if out.odd == "stream cut":
            http.transport.close()
        return response

    async def answer(self, request):
        try:
            self.authorise(request.headers)
            self.check(request)
            say, odd = self.script(request), None
            if inspect.isawaitable(say):
                say = await say
            if isinstance(say, Odd):
                odd, say = say
                assert odd in self.odd, f"{type(self).__name__} has no {odd!r}"
                if odd in self.errors:
                    raise self.errors[odd]
        except Refusal as refusal:
            request.status = refusal.status
            raise
        request.status = None if odd == "expired" else 200
        say = Say(say) if isinstance(say, str) else say
        if odd == "blocked":
            say = Say(thinking="")
        out = self._generated(request, say if request.thinking else replace(say, thinking=""))
        out.odd = odd
        if odd not in ("expired", "error in 200"):  # before any delay: hanging up saves nothing
            self.billed.update(out.usage)
        return out

    def _generated(self, request, say):
        """Spend the request's limit on thinking, then text, then calls."""
        thoughts, words = (re.findall(r"\s*\S+", text) for text in (say.thinking, say.text))
        spent = len(thoughts) + len(words)
        spent += sum(len(json.dumps(call.arguments).split()) for call in say.calls)
        if (limit := request.max_tokens) and spent > limit:
            thoughts, words = thoughts[:limit], words[: max(0, limit - len(thoughts))]
            say = replace(say, thinking="".join(thoughts), text="".join(words))
            say, spent = replace(say, calls=(), cut_off=True), limit
        # The seal is base64 of bytes that are not text, as Gemini's SDK decodes it.
        out = SimpleNamespace(**vars(say), seal=new_id("seal++//"))
        out.calls = [call._replace(id=new_id(self.call_prefix)) for call in say.calls]
        if out.thinking:
            self.thoughts.update((call.id, out.seal) for call in out.calls)
        out.usage = {
            "prompt_tokens": request.prompt_tokens,
            "completion_tokens": spent,
            "thinking_tokens": len(thoughts),
            "cached_tokens": min(say.cached_tokens, request.prompt_tokens),
        }
        return out


@dataclass
class Batch:
    id: str
    requests: dict  # by custom_id
    body: dict  # of the call that created it
    created_at: float = field(default_factory=time.time)
    results: list | None = None  # the vendor's lines, once it has ended
    failure: dict | None = None  # why it was not run at all
    cancelled: bool = False


class BatchVendor(Vendor):
    """A subclass also words a batch (`describe`), and a `line` of its results."""

    def __init__(self, script):
        super().__init__(script)
        self.batches = []
        self.hold = False
        self.on_batch = lambda batch: None

    def release(self):
        """End the batches in progress, and hold no more."""
        self.hold = False
        for batch in list(self.batches):
            asyncio.run_coroutine_threadsafe(self._run(batch), self._loop).result()

    async def submit(self, http, body, bodies, failure=None):
        requests = {} if failure else {id: self.record(b, http, True) for id, b in bodies.items()}
        batch = Batch(new_id(self.batch_prefix), requests, body, failure=failure)
        self.batches.append(batch)
        created = self.describe(batch, new=True)
        if not self.hold:
            await asyncio.shield(self._run(batch))
        wants_batch = inspect.signature(self.on_batch).parameters
        await asyncio.to_thread(self.on_batch, *([batch] if wants_batch else []))
        return web.json_response(created)

    async def _run(self, batch):
        if batch.results is not None:
            return
        results = []
        for custom_id, request in batch.requests.items():
            try:
                out = None if batch.cancelled else await self.answer(request)
            except Refusal as refusal:
                out = refusal
            results.append({"custom_id": custom_id, **self.line(request, out)})
        random.Random(0).shuffle(results)
        batch.results = results

    def find(self, http):
        self.authorise(http.headers)
        for batch in self.batches:
            if batch.id == http.match_info["id"]:
                return batch
        raise self.no_such_batch

    async def retrieve(self, http):
        return web.json_response(self.describe(self.find(http)))

    async def cancel(self, http):
        batch = self.find(http)
        batch.cancelled |= batch.results is None
        await self._run(batch)
        return web.json_response(self.describe(batch))

    async def listing(self, http):
        self.authorise(http.headers)
        rows = [self.describe(batch) for batch in reversed(self.batches)]
        if after := http.query.get(self.cursor):
            rows = rows[[row["id"] for row in rows].index(after) + 1 :]
        page = rows[: int(http.query.get("limit", 20))]
        ends = {"first_id": page[0]["id"], "last_id": page[-1]["id"]} if page else {}
        return web.json_response({"data": page, "has_more": len(rows) > len(page), **ends})

    def batch_routes(self, path):
        return [
            web.post(path, self.create),
            web.get(path, self.listing),
            web.get(path + "/{id}", self.retrieve),
            web.post(path + "/{id}/cancel", self.cancel),
        ]
