"""Runs a job to its webhook through the generated package headroom_client, and prints what the test compares.

Arguments: the server's URL, its data directory, and a file to save the output in.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from headroom_client import AuthenticatedClient
from headroom_client.api.jobs import get_job, get_output, list_jobs, submit_job
from headroom_client.models import Job, JobList, JobRequest, Notification, Problem, RecipeFile, RecipeVideo
from headroom_client.types import File
from standardwebhooks import Webhook, WebhookVerificationError

url, data, saved = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
received: list[tuple[bytes, dict[str, str]]] = []


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        received.append((self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)))
        self.send_response(204)
        self.end_headers()


receiver = HTTPServer(("127.0.0.1", 0), Receiver)
receiver.timeout = 300
client = AuthenticatedClient(url, (data / "token").read_text().strip(), httpx_args={"trust_env": False})

refusal = submit_job.sync(client=client, body=JobRequest(source="absent.mkv", output="out.mp4"))
assert isinstance(refusal, Problem), refusal
print("refused:", refusal.code, refusal.field)

request = JobRequest(
    source="clip.mkv",
    output="out.mp4",
    recipe=RecipeFile(video=RecipeVideo(codec="h264", preset="ultrafast", crf=30, height=36)),
    webhook=f"http://127.0.0.1:{receiver.server_port}/hook",
)
job, again = (submit_job.sync(client=client, body=request, idempotency_key="once") for _ in range(2))
assert isinstance(job, Job) and isinstance(again, Job) and job.id == again.id, (job, again)

receiver.handle_request()
body, headers = received[0]
verifier = Webhook((data / "webhook-secret").read_text().strip())
told = Notification.from_dict(verifier.verify(body, headers))
assert told.data.id == job.id, told
print("told:", told.type_.value)
try:
    verifier.verify(json.dumps(json.loads(body) | {"type": "job.failed"}), headers)
except WebhookVerificationError:
    print("forgery: refused")

ended, listed = get_job.sync(job.id, client=client), list_jobs.sync(client=client)
assert isinstance(ended, Job) and ended.results and isinstance(listed, JobList), (ended, listed)
print("jobs:", len(listed.jobs), ended.state.value, ended.results[0].frames, "frames")

output = get_output.sync(job.id, client=client)
assert isinstance(output, File), output
saved.write_bytes(output.payload.read())
