import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from minignn import InputError
from minignn.datasets import cache

CONTENT = b"a graph\n" * 100
PAGE = b"<html>Please sign in</html>"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = PAGE if self.path == "/page" else CONTENT
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:50] if self.path == "/cut" else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server, as the only source of an empty cache."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        names = [f"local/{name}" for name in ("good", "page", "gone", "cut")]
        checksums = dict.fromkeys(names, hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setattr(cache, "SOURCES", {"local": f"http://127.0.0.1:{server.server_port}/"})
        monkeypatch.setattr(cache, "CHECKSUMS", checksums)
        monkeypatch.setenv("MINIGNN_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once(server, tmp_path):
    assert cache.fetch("local/good") == cache.fetch("local/good") == tmp_path / "local" / "good"
    assert (tmp_path / "local" / "good").read_bytes() == CONTENT
    assert server.requests == ["/good"]


@pytest.mark.parametrize(("name", "cause"), [("page", "checksum"), ("gone", "HTTP"), ("cut", "")])
def test_a_failed_download_is_one_line_and_leaves_nothing(server, tmp_path, name, cause):
    import pooch

    logged = []
    pooch.get_logger().addFilter(logged.append)
    with pytest.raises(InputError, match=f"^could not download .*{name} .*{cause}.*by hand.*$"):
        cache.fetch(f"local/{name}")
    pooch.get_logger().removeFilter(logged.append)
    assert logged == list((tmp_path / "local").iterdir()) == []


@pytest.mark.parametrize("content", [b"", CONTENT[:50], PAGE])
def test_a_damaged_cached_file_is_named_and_kept(server, tmp_path, content):
    path = tmp_path / "local" / "good"
    path.parent.mkdir()
    path.write_bytes(content)
    with pytest.raises(InputError, match="good is damaged.*delete it"):
        cache.fetch("local/good")
    assert (path.read_bytes(), server.requests) == (content, [])


def test_a_cache_that_cannot_be_written(server, tmp_path):
    (tmp_path / "local").write_text("a file where the folder should be")
    with pytest.raises(InputError, match="set MINIGNN_DATA"):
        cache.fetch("local/good")
