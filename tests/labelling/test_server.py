import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from grindsense.labelling.server import MOST_BODY_BYTES, serving
from grindsense.labelling.start import workspace_for

pytest.importorskip("uvicorn")


class Client:
    def __init__(self, address):
        self.url = urlsplit(address)

    def ask(self, name, body=None, root=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(HTTPConnection(self.url.netloc)) as connection:
            connection.request("GET" if body is None else "PUT", (root or self.url.path) + name, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def save(self, start_s=1, end_s=2, **headers):
        stretch = {"start_s": start_s, "end_s": end_s, "label": "saw"}
        body = {"version": json.loads(self.ask("0/labels")[1])["version"], "stretches": [stretch]}
        return self.ask("0/labels", json.dumps(body), **({"Origin": f"http://{self.url.netloc}"} | headers))


@pytest.fixture
def client(folder):
    with serving(workspace_for([folder / "a.csv"])) as address:
        yield Client(address)


def test_it_answers_only_on_loopback_and_at_the_printed_address(client):
    assert client.url.hostname == "127.0.0.1"
    assert client.ask("summary")[0] == client.ask("summary", Host="localhost:9000")[0] == 200
    assert client.ask("summary", root="/")[0] == client.ask("summary", root="/guess/")[0] == 403
    assert client.ask("summary", Host="elsewhere.invalid")[0] == 403


def test_only_the_page_itself_can_save(client, folder):
    for origin in ("", "null", "http://elsewhere.invalid"):
        assert client.save(Origin=origin)[0] == 403
    assert client.save(root="/guess/")[0] == 403
    assert not (folder / "index.csv").exists()
    assert client.save()[0] == 200
    assert (folder / "index.csv").read_text() == "file,activity,start_s,end_s\na.csv,saw,1,2\n"


def test_no_other_file_is_served(client):
    for name in ("b.csv", "a.csv", "1/channels", "-1/channels", "../server.py", "%2e%2e/server.py", "0/"):
        assert client.ask(name)[0] == 404


def test_bad_requests_get_a_reason_and_change_nothing(client, folder):
    for start_s, end_s in ((3, 2), (2, 2), (25, 30), (1.001, 1.002)):
        status, body = client.save(start_s, end_s)
        assert (status, "there are no samples" in json.loads(body)["error"]) == (422, True)
    assert client.save(float("nan"))[0] == 422
    assert client.save(Content_Length=str(MOST_BODY_BYTES + 1))[0] == 413
    for query in ("start_s=1&end_s=1&columns=9", "start_s=nan&end_s=1&columns=9", "start_s=0&end_s=1&columns=99999"):
        assert client.ask(f"0/signals?channels=0&{query}")[0] == 422
    assert not (folder / "index.csv").exists()
