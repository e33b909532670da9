import socket
import threading

import uvicorn

from reward_audit.api import stalls
from reward_audit.api.app import create_app
from reward_audit.api.observing import RequestCounts
from reward_audit.storage import keys
from reward_audit_client.resources.keys import KeyRequest


def test_an_upload_that_stalls_is_answered_and_closed(idle_backend, monkeypatch):
    monkeypatch.setattr(stalls, "SILENCE_SECONDS", 0.2)
    keys.add_project(idle_backend, "stalled")
    with idle_backend.writing("stalled") as tenant:
        key = keys.create(tenant, KeyRequest(name="test", scope="submit")).secret
    app = create_app(idle_backend, RequestCounts(idle_backend), "test")
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    before = set(idle_backend.settings.scratch.iterdir())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with socket.create_connection(listener.getsockname(), timeout=60) as upload:
                head = f"Host: test\r\nAuthorization: Bearer {key}\r\nContent-Length: 1000"
                upload.sendall(f"POST /v1/datasets?name=d HTTP/1.1\r\n{head}\r\n\r\nsome".encode())
                answer = b"".join(iter(lambda: upload.recv(4096), b""))
        finally:
            server.should_exit = True
            thread.join()
    assert answer.startswith(b"HTTP/1.1 408")
    assert b"request_stalled" in answer
    assert set(idle_backend.settings.scratch.iterdir()) == before
