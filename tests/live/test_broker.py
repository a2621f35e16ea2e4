import json
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, suppress
from select import select

import pytest

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.live.broker import Address
from grindsense.live.outputs.publisher import Publisher
from grindsense.live.sources.feed import Feed, Trouble
from grindsense.live.sources.named import source_named

mqtt = pytest.importorskip("paho.mqtt.client")
publish = pytest.importorskip("paho.mqtt.publish")


def send(broker, payloads, retain=False):
    publish.multiple([("tool/raw", payload, 1, retain) for payload in payloads], "127.0.0.1", broker.port)


@pytest.fixture
def listen(broker, until):
    clients = []

    def start():
        client, heard, ready = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2), [], []
        client.on_message = lambda _, __, message: heard.append((message.topic, message.payload.decode()))
        client.on_subscribe = lambda *_: ready.append(True)
        client.connect("127.0.0.1", broker.port, keepalive=3600)
        client.subscribe("out/#", 1)
        client.loop_start()
        clients.append(client)
        until(lambda: ready)
        return heard

    yield start
    for client in clients:
        client.disconnect()
        with suppress(AttributeError):
            client.loop_stop()


@pytest.fixture
def may_reconnect(monkeypatch):
    """Whoever has lost the broker tries again only once this is set."""
    allowed, lost = threading.Event(), Trouble.lost
    monkeypatch.setattr(Trouble, "lost", lambda self, why: [lost(self, why), allowed.wait(600)])
    yield allowed
    allowed.set()


def texts(heard, kind):
    return [text for topic, text in heard if topic == f"out/{kind}"]


def change(message, *, raised):
    return {"alarm": "dress", "raised": raised, "message": message}


@pytest.mark.parametrize("as_json", [False, True])
def test_estimates_resume_after_the_broker_is_killed_and_restarted(
    rig, broker, watching, may_reconnect, until, same, as_json
):
    trial = rig.trial(seconds=12)
    parts = list(trial.iter_slices(20))
    payloads = [json.dumps(p.to_dict(as_series=False)) if as_json else p.write_csv(include_header=False) for p in parts]
    watch = watching(rig.model("force"), f"mqtt://127.0.0.1:{broker.port}/tool/raw")
    until(lambda: watch.board.health["trouble"])
    broker.start()
    send(broker, [payloads[0] if as_json else ",".join(trial.columns)], retain=True)
    may_reconnect.set()
    until(lambda: not watch.board.health["trouble"])
    send(broker, [*['{"status": "online"}'] * as_json, *payloads[:15], "{torn", *payloads[15:30]])
    watch.until_rows(30)
    broker.kill()
    until(lambda: watch.board.status == "silent")
    broker.start()
    until(lambda: not watch.board.health["trouble"])
    send(broker, payloads[40:])
    same(watch.until_rows(50).rows, grindsense.load(rig.model("force")).predict(trial[:600].vstack(trial[800:])))
    assert (watch.board.status, watch.board.health["skipped"]) == ("live", 1)


def test_a_retained_row_is_old_though_it_starts_with_a_word(broker):
    broker.start()
    send(broker, ["T1,3,0.5"], retain=True)
    feed = Feed(source_named(f"mqtt://127.0.0.1:{broker.port}/tool/raw", Reading()), 86_400)
    feed.trouble.lost("not yet subscribed")
    heard, fresh = [], ["T1,4,0.6"]
    for items in feed.batches(stop := threading.Event()):
        if fresh and feed.trouble.why is None:
            send(broker, [fresh.pop()])
        if heard := heard + [item for item in items if isinstance(item, bytes)]:
            stop.set()
    assert heard == [b"T1,4,0.6\n"]


def test_every_estimate_and_alarm_is_published(rig, broker, listen, run, until):
    broker.start()
    heard, url = listen(), f"mqtt://127.0.0.1:{broker.port}/out"
    text = rig.trial(seconds=60).write_csv()
    code, out, _ = run("watch", rig.model("force"), "-", "--publish", url, "--over", 15, text=text)
    until(lambda: len(texts(heard, "estimates")) >= 300 and heard[-1] == ("out/status", "offline"))
    assert (code, texts(heard, "estimates")) == (0, out.splitlines())
    alarms = [json.loads(text) for text in texts(heard, "alarms")]
    assert [(alarm["alarm"], alarm["raised"]) for alarm in alarms[:2]] == [("over", True), ("over", False)]


def test_a_broker_that_is_away_costs_the_oldest_estimates_but_no_alarm(broker, listen, may_reconnect, until, caplog):
    publisher = Publisher(Address.of(f"mqtt://127.0.0.1:{broker.port}/out"), drops=False)
    changes = [change("a", raised=True), change("b", raised=True), change("a", raised=False)]
    for number in range(600):
        publisher.estimate(f"{number:020000}")
        if number == 300:
            publisher.status("live")
            publisher.alarms(changes[:1], changes[:1])
            publisher.alarms(changes[1:], changes[1:2])
    broker.start()
    heard = listen()
    may_reconnect.set()
    until(lambda: f"{599:020000}" in texts(heard, "estimates"))
    assert [json.loads(text) for text in texts(heard, "alarms")] == changes
    assert texts(heard, "estimates") == [f"{number:020000}" for number in range(549, 600)]
    assert (texts(heard, "status"), texts(heard, "raised")) == (["live"], [json.dumps(changes[1:2])])
    publisher.close()
    assert "messages were dropped" in caplog.text


def test_a_subscriber_that_comes_after_a_restart_of_the_broker_learns_what_stands(broker, listen, until):
    broker.start()
    heard, publisher = listen(), Publisher(Address.of(f"mqtt://127.0.0.1:{broker.port}/out"), drops=False)
    facts = change("Dress now", raised=True)
    publisher.alarms([facts], [facts])
    publisher.status("live")
    standing = {("out/status", "live"), ("out/raised", json.dumps([facts]))}
    until(lambda: standing <= set(heard))
    broker.kill()
    broker.start()
    for _ in ("may be there before the publisher", "is sure to come after it"):
        heard = listen()
        until(lambda heard=heard: standing <= set(heard))
    publisher.close()


def test_a_restart_never_tells_a_subscriber_that_a_worn_wheel_is_fine(rig, broker, listen, run, until, tmp_path):
    broker.start()
    heard, url = listen(), f"mqtt://127.0.0.1:{broker.port}/out"
    command = "watch", rig.model("wear"), "-", "--split", "--set", "dressed=true", "--state", tmp_path / "tool.state"
    assert "alarm: Dress now" in run(*command, text=rig.passes(8).write_csv())[2]
    assert run(*command, "--publish", url)[0] == 0
    until(lambda: ("out/status", "offline") in heard)
    assert {"Dress now" in text for text in texts(heard, "raised")} == {True}
    assert texts(heard, "alarms") == []


def test_an_alarm_that_the_broker_denies_is_reported(rig, broker, listen, run, until, tmp_path):
    (rules := tmp_path / "acl").write_text("topic read out/#\npattern write out/estimates\npattern write out/%c\n")
    broker.start(f"allow_anonymous true\nacl_file {rules}\n")
    heard, url = listen(), f"mqtt://127.0.0.1:{broker.port}/out"
    # The list lets each client write to the topic of its own name.
    flags = "--publish", url, "--client-id", "status", "--over", 15
    code, out, err = run("watch", rig.model("force"), "-", *flags, text=rig.trial(seconds=12).write_csv())
    until(lambda: ("out/status", "offline") in heard)
    assert (code, texts(heard, "estimates"), texts(heard, "alarms")) == (1, out.splitlines(), [])
    assert (err.count("refuses out/alarms (Not authorized)"), "refuses out/status" in err) == (1, False)


@pytest.mark.parametrize("answer", [b"\x20\x02\x00\x01", b""], ids=["refuses", "hangs up"])
def test_a_broker_that_knows_no_mqtt_5_is_spoken_to_in_3_1_1(broker, listen, until, caplog, answer):
    def relay_only_3_1_1():
        while True:
            with ExitStack() as stack:
                client = stack.enter_context(listener.accept()[0])
                if b"MQTT\x05" in (data := client.recv(4096)):
                    client.sendall(answer)
                    continue
                server = stack.enter_context(socket.create_connection(("127.0.0.1", broker.port)))
                server.sendall(data)
                while data := (ready := select([client, server], [], [])[0][0]).recv(4096):
                    (server if ready is client else client).sendall(data)
                return

    broker.start()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay_only_3_1_1, daemon=True).start()
        heard = listen()
        publisher = Publisher(Address.of(f"mqtt://127.0.0.1:{listener.getsockname()[1]}/out"), drops=False)
        publisher.estimate("7")
        until(lambda: texts(heard, "estimates") == ["7"])
        publisher.close()
    assert "speaks MQTT 3.1.1" in caplog.text


def test_a_single_value_beside_lists_holds_for_each_of_their_rows(rig, broker, watching, until, same):
    trial, settings = rig.trial(), {"device": "left", "battery": 3.7}
    watch = watching(rig.model("force"), f"mqtt://127.0.0.1:{broker.port}/tool/raw")
    until(lambda: watch.board.health["trouble"])
    broker.start()
    until(lambda: not watch.board.health["trouble"])
    send(broker, [json.dumps(settings | part.to_dict(as_series=False)) for part in trial.iter_slices(20)])
    same(watch.until_rows(30).rows, grindsense.load(rig.model("force")).predict(trial))


def test_tls_is_verified_and_the_password_is_never_shown(rig, broker, run, tmp_path, monkeypatch):
    if not (shutil.which("openssl") and shutil.which("mosquitto_passwd")):
        pytest.skip("openssl or mosquitto_passwd is absent")
    key, certificate, users = (tmp_path / name for name in ("key.pem", "certificate.pem", "users"))
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", users, "tool", "s3cret"], check=True)
    broker.start(f"certfile {certificate}\nkeyfile {key}\npassword_file {users}")
    url, said = f"mqtts://127.0.0.1:{broker.port}/out", []
    monkeypatch.setenv("GRINDSENSE_MQTT_USERNAME", "tool")
    for authority, password in (("", "s3cret"), (certificate, "s3cret-not"), (certificate, "s3cret")):
        monkeypatch.setenv("GRINDSENSE_MQTT_CA", str(authority))
        monkeypatch.setenv("GRINDSENSE_MQTT_PASSWORD", password)
        said.append(run("watch", rig.model("force"), "-", "--publish", url, text=rig.trial().write_csv()))
    assert [code for code, _, _ in said] == [1, 1, 0]
    assert ("not trusted" in said[0][2], "refuses" in said[1][2], "s3cret" in str(said)) == (True, True, False)


@pytest.mark.parametrize(
    "url",
    ["mqtt://me:s3cret@host/a", "mqtt://me:s3cret/a", "mqtt:///a", "mqtt://host", "mqtt://host/#", "mqtt://host/%00"],
)
def test_an_address_needs_a_host_and_one_topic_and_holds_no_password(url):
    with pytest.raises(GrindsenseError) as refusal:
        Address.of(url)
    assert "s3cret" not in str(refusal.value)
