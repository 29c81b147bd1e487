"""A loopback stand-in for the parts of the Hugging Face Hub that upload and download use."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.private = {}  # by repository
        self.commits = {}  # by repository: {sha: {file name: bytes}}, oldest first
        self.large_files = {}  # by SHA-256


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def reply(self, body, status=200, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def do_GET(self):
        match = re.fullmatch(r"/(.+)/resolve/([^/]+)/(.+)", self.path)
        if match is None or match[1] not in self.server.commits:
            return self.reply({}, 404, {"X-Error-Code": "RepoNotFound"})
        repo, revision, name = match.groups()
        commits = self.server.commits[repo]
        sha = list(commits)[-1] if revision == "main" else revision
        if sha not in commits:
            return self.reply({}, 404, {"X-Error-Code": "RevisionNotFound"})
        if name not in commits[sha]:
            return self.reply({}, 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": sha})
        content = commits[sha][name]
        etag = hashlib.sha256(content).hexdigest()
        return self.reply(content, headers={"X-Repo-Commit": sha, "ETag": f'"{etag}"'})

    do_HEAD = do_GET

    def do_PUT(self):
        self.server.large_files[self.path[1:]] = self.body()
        self.reply({})

    def do_POST(self):
        hub, body = self.server, self.body()
        if self.path == "/api/repos/create":
            request = json.loads(body)
            repo = f"{request['organization']}/{request['name']}"
            private = request.get("private") or request.get("visibility") == "private"
            hub.private.setdefault(repo, private)
            self.reply({"url": f"{hub.url}/{repo}"})
        elif "/preupload/" in self.path:
            names = [file["path"] for file in json.loads(body)["files"]]
            modes = {n: "lfs" if n.endswith(".safetensors") else "regular" for n in names}
            files = [{"path": n, "uploadMode": m, "shouldIgnore": False} for n, m in modes.items()]
            self.reply({"files": files})
        elif self.path.endswith("/lfs/objects/batch"):
            objects = json.loads(body)["objects"]
            for entry in objects:
                entry["actions"] = {"upload": {"href": f"{hub.url}/{entry['oid']}"}}
            self.reply({"objects": objects})
        elif match := re.fullmatch(r"/api/models/(.+)/commit/main", self.path):
            self.commit(match[1], body)
        else:
            self.reply({}, 200 if self.path == "/api/validate-yaml" else 404)

    def commit(self, repo, body):
        files = {}
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "lfsFile":
                files[line["value"]["path"]] = self.server.large_files[line["value"]["oid"]]
        sha = hashlib.sha1(body).hexdigest()
        self.server.commits.setdefault(repo, {})[sha] = files
        self.reply({"commitUrl": f"{self.server.url}/{repo}/commit/{sha}", "commitOid": sha})
