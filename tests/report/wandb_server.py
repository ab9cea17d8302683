"""An imitation, on loopback, of as much of a W&B server as its client needs to log and resume."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class WandbServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.history = {}  # each run's rows, by its id
        self.paths = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reply(self, path, body):
        self.paths.add(path)
        if path.endswith("/file_stream"):
            lines = body.get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
            self.history[path.split("/")[-2]] += map(json.loads, lines)
            return {"exitcode": None, "limits": {}}
        query, given = body.get("query", ""), body.get("variables") or {}
        project = {"name": "deskcheck", "entity": {"name": "team"}}
        if "upsertBucket" in query:
            name = given.get("name") or given["id"]
            self.history.setdefault(name, [])
            bucket = {"id": name, "name": name, "project": project}
            return {"data": {"upsertBucket": {"bucket": bucket}}}
        if "historyTail" in query:
            rows = self.history.get(given["name"])
            bucket = rows and {
                "name": given["name"],
                "historyLineCount": len(rows),
                "historyTail": json.dumps([json.dumps(rows[-1])]),
                "eventsLineCount": 0,
                "logLineCount": 0,
                "eventsTail": "[]",
                "summaryMetrics": "{}",
                "config": "{}",
                "wandbConfig": '{"t": 1}',
            }
            return {"data": {"model": {**project, "bucket": bucket or None}}}
        if "createRunFiles" in query:
            return {"data": {"createRunFiles": {"runID": "", "uploadHeaders": [], "files": []}}}
        return {"data": {"viewer": {"id": "1", "entity": "team", "username": "tester"}}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
        reply = json.dumps(self.server.reply(self.path, json.loads(body))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass
