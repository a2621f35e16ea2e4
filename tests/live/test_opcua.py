"""Against asyncua's own server, on loopback."""

import asyncio
import shutil
import socket
import subprocess
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.live.recording.recorder import Recorder
from grindsense.live.sources.feed import Feed, Trouble
from grindsense.live.sources.named import source_named

asyncua = pytest.importorskip("asyncua")
ua, permissions = asyncua.ua, pytest.importorskip("asyncua.crypto.permission_rules")
URI = "urn:test:grinder"


class Control:
    """A machine's control. Spindle has the rig's signals, Table a feature table's columns, and both a `mean`."""

    def __init__(self, port, prepare=None):
        self.url, self.nodes = f"opc.tcp://127.0.0.1:{port}", {}
        self._loop, self._origin = asyncio.new_event_loop(), datetime.now(UTC)
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        self.do(self._build(prepare))

    def do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def write(self, table, folder="Spindle", bad=()):
        async def rows():
            for number, (time_s, *values) in enumerate(table.rows()):
                for name, value in zip(table.columns[1:], values, strict=True):
                    status = ua.StatusCode(ua.StatusCodes.BadSensorFailure if (name, number) in bad else 0)
                    stamp = self._origin + timedelta(seconds=time_s)
                    report = ua.DataValue(ua.Variant(value), status, SourceTimestamp=stamp)
                    await self.server.write_attribute_value(self.nodes[folder, name.split(" [")[0]].nodeid, report)

        self.do(rows())

    def close(self):
        self.do(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _stop(self):
        await self.server.stop()
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    async def _build(self, prepare):
        self.server = server = asyncua.Server()
        await server.init()
        server.set_endpoint(self.url)
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        space = await server.register_namespace(URI)
        folders = {
            "Spindle": {"amps": -1.0, "shake": -1.0, "mean": -1.0, "maker": "ACME"},
            "Table": {"peak": -1.0, "mean": -1.0, "tool": "", "pass": 0},
        }
        for folder, variables in folders.items():
            parent = await server.nodes.objects.add_object(ua.NodeId(folder, space), f"{space}:{folder}")
            for name, value in variables.items():
                node_id = ua.NodeId(f"{folder}.{name}", space)
                self.nodes[folder, name] = await parent.add_variable(node_id, f"{space}:{name}", value)
        unit = ua.EUInformation(DisplayName=ua.LocalizedText("A"))
        await self.nodes["Spindle", "amps"].add_property(ua.NodeId(1, space), "0:EngineeringUnits", unit)
        if prepare:
            await prepare(server)
        await server.start()


@pytest.fixture(scope="module")
def control():
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield (made := Control(holder.getsockname()[1]))
        made.close()


@pytest.fixture(autouse=True)
def subscriptions(monkeypatch):
    """Counts the subscriptions. No report is ever overdue, so only stamps decide which rows there are."""
    made, found = [], Trouble.found
    monkeypatch.setattr(Trouble, "found", lambda self: [found(self), made.append(self)])
    for name, value in {"scans.LAG_S": 86_400, "opcua._FIRST_WAIT_S": 0.2, "opcua_login._TIMEOUT_S": 180}.items():
        monkeypatch.setattr(f"grindsense.live.sources.{name}", value)
    return made


def first_fault(source):
    with pytest.raises(GrindsenseError) as refusal:
        list(Feed(source, 86_400).batches(threading.Event()))
    return str(refusal.value)


def test_variables_found_by_name_give_what_predict_gives_through_bad_quality_and_a_restart(
    rig, control, watching, subscriptions, until, same
):
    trial = rig.trial(seconds=13).drop("F [N]")
    watch = watching(rig.model("force"), control.url)
    until(lambda: subscriptions)
    control.write(trial[:610], bad={("shake", number) for number in range(200, 230)})
    watch.until_rows(30)
    control.do(control.server.bserver.stop())
    until(lambda: watch.board.status == "silent")
    control.do(control.server.bserver.start())
    until(lambda: subscriptions[1:])
    control.write(trial[800:])
    blank = pl.when(pl.int_range(pl.len()).is_between(200, 229)).then(None).otherwise("shake").alias("shake")
    predicted = grindsense.load(rig.model("force")).predict(trial[:610].vstack(trial[800:]).with_columns(blank))
    same(watch.until_rows(50).rows[:50], predicted[:50])
    assert "bad-data" in predicted["status"][:50]


def test_a_folder_of_variables_is_recorded_with_units_and_held_values(rig, control, subscriptions, until, tmp_path):
    source = source_named(control.url, Reading(), nodes=[f"nsu={URI};s=Spindle", "top [N]=ns=2;s=Table.peak"])
    recorder = Recorder(source, tmp_path / "out.csv", Reading(), 86_400, seconds=0.5)
    trial = rig.trial(seed=5)[:100].drop("F [N]").with_columns(pl.col("shake").round(0))
    (thread := threading.Thread(target=recorder.run, args=(print,))).start()
    until(lambda: subscriptions)
    control.write(trial)
    control.write(pl.DataFrame({"time": [1.0], "mean": [2.0]}))
    control.write(pl.DataFrame({"time": [1.0], "peak": [2.0]}), "Table")
    thread.join()
    recorded = pl.read_csv(tmp_path / "out.csv")
    assert recorded.columns == ["time [s]", "top [N]", "amps [A]", "shake", "mean"]
    assert_frame_equal(recorded.select(trial.columns), trial[:50])


def test_a_table_model_takes_a_row_for_each_pass_that_the_control_writes(
    rig, control, watching, subscriptions, until, same
):
    table = pl.read_csv(rig.model("table").with_name("index.csv")).select("peak", "mean", "tool", "pass").head(12)
    watch = watching(rig.model("table"), control.url, nodes=["ns=2;s=Table"])
    until(lambda: subscriptions)
    control.write(table.select(pl.int_range(pl.len()).alias("time") * 5, pl.all()), "Table")
    predicted = grindsense.load(rig.model("table")).predict(table).with_columns(table["tool"])
    same(watch.until_rows(7).rows[:7], predicted[:7])


@pytest.mark.parametrize(
    ("task", "nodes", "message"),
    [
        ("table", [], 'several variables "mean"'),
        ("wear", [], 'has no variable "Fz"'),
        ("force", ["amps=ns=2;s=Nothing"], "has no node ns=2;s=Nothing"),
        ("force", ["amps=ns=2;s=Spindle"], "is no variable"),
        ("force", ["amps=ns=2;s=Spindle.maker"], '"amps" is no single number'),
    ],
)
def test_a_channel_that_is_not_one_number_on_the_server_is_refused(rig, control, task, nodes, message):
    assert message in first_fault(source_named(control.url, grindsense.load(rig.model(task)).model, nodes=nodes))


@pytest.mark.parametrize(
    ("url", "nodes"),
    [("opc.tcp://me:s3cret@127.0.0.1", ["i=85"]), ("opc.tcp://", ["i=85"]), ("opc.tcp://127.0.0.1", ["x"])],
)
def test_an_address_needs_a_host_and_nodes_and_holds_no_password(url, nodes):
    with pytest.raises(GrindsenseError) as refusal:
        source_named(url, Reading(), nodes=nodes)
    assert "s3cret" not in str(refusal.value)


def test_only_a_trusted_server_gets_the_password_and_a_wrong_one_is_told(
    port, subscriptions, until, tmp_path, monkeypatch
):
    if not shutil.which("openssl"):
        pytest.skip("openssl is absent")
    for name in ("server", "client"):
        request = (
            f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=URI:urn:test:{name}"
        )
        files = "-keyout", tmp_path / f"{name}-key.pem", "-out", tmp_path / f"{name}.pem"
        subprocess.run([*request.split(), *files], check=True, capture_output=True)
    passwords = []

    class Users:
        def get_user(self, server, username=None, password=None, certificate=None):
            passwords.extend([password] if password else [])
            return permissions.User(permissions.UserRole.User) if password == "s3cret" else None

    async def secure(server):
        server.iserver.set_user_manager(Users())
        server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
        await server.load_certificate((tmp_path / "server.pem").read_bytes(), "pem")
        await server.load_private_key((tmp_path / "server-key.pem").read_bytes(), None, "pem")

    def source(**environment):
        for name, value in environment.items():
            monkeypatch.setenv(f"GRINDSENSE_OPCUA_{name}", str(value))
        return source_named(secured.url, Reading(), nodes=["ns=2;s=Spindle.amps"])

    with closing(Control(port, secure)) as secured:
        assert "takes only secure connections" in first_fault(source(USERNAME="tool", PASSWORD="s3cret-not"))
        ours = {"CERT": tmp_path / "client.pem", "KEY": tmp_path / "client-key.pem"}
        assert "is not trusted" in first_fault(source(**ours, TRUSTED=tmp_path / "client.pem"))
        assert passwords == []
        refusal = first_fault(source(TRUSTED=tmp_path / "server.pem"))
        assert ("refuses the connection" in refusal, "s3cret" in refusal) == (True, False)
        stop = threading.Event()
        for _ in Feed(source(PASSWORD="s3cret"), 86_400).batches(stop):
            if subscriptions:
                stop.set()
