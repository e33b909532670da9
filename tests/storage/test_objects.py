import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from reward_audit.deployment import DeploymentSettings
from reward_audit.storage.objects import S3_TIMEOUTS, Objects

SECONDS = 33  # Past obstore's default limit on a whole request.


class Trickle(BaseHTTPRequestHandler):
    """An object that comes a byte a second, and cannot be resumed."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", SECONDS)
        self.send_header("Last-Modified", self.date_time_string())
        self.send_header("ETag", "1")
        self.end_headers()
        for _ in range(SECONDS):
            self.wfile.write(b"x")
            time.sleep(1)


@pytest.mark.slow
def test_a_body_may_take_as_long_as_it_needs(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Trickle) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        for name in S3_TIMEOUTS:
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "dummy")
        objects = Objects(DeploymentSettings(data_dir=tmp_path, store_url="s3://audits"))
        objects.fetch("key", hashlib.sha256(b"x" * SECONDS).hexdigest(), tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == b"x" * SECONDS
