import pytest

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.live.alarms import Alarms, rules_for


def states(alarms, rows, ends=None):
    shown = ""
    for end_s, row in zip(ends or [0.2 * n for n in range(1, len(rows) + 1)], rows, strict=True):
        alarms.update({"target": alarms.rules[0].target, "end_s": end_s, "status": "ok"} | row)
        shown += "!" if alarms.active else "."
    return shown


def alarm_of(rig, task, kind, **keys):
    """The rig's windows are 0.2 s apart."""
    stream = grindsense.load(rig.model(task)).stream()
    rules = rules_for(stream, stream.model.study.limit, **keys)
    return Alarms(stream.model, [rule for rule in rules if rule.kind == kind])


def test_a_limit_ignores_a_spike_and_holds_until_the_force_is_well_under_it(rig):
    forces = [11, 11, 5, 11, -11, 11, 9.5, 9.5, 9.5, None, 8, 11, 8, 8, 8]
    alarm = alarm_of(rig, "force", "over", over=["f=10"], hold_s=0.4)
    assert states(alarm, [{"estimate": force} for force in forces]) == ".....!!!!!!!!!."


def test_a_band_is_left_only_in_contact_and_only_an_overload_may_be_unfamiliar(rig):
    alarm = alarm_of(rig, "force", "band", band=["10..20"], hold_s=0)
    assert states(alarm, [{"estimate": force} for force in (15, 9, 10.5, 11, 21, 19.5, 19)]) == ".!!.!!."
    rows = [(0, "idle"), (0, "unfamiliar"), (50, "unfamiliar"), (0, "idle")]
    assert states(alarm, [{"estimate": force, "status": status} for force, status in rows]) == "..!."
    assert [rule.limit for rule in alarm_of(rig, "force", "band", band=["f=..20"]).rules] == [20]


def test_a_gap_neither_counts_towards_the_hold_nor_starts_it_again(rig):
    alarm = alarm_of(rig, "force", "over", over=["10"], hold_s=0.4)
    assert states(alarm, [{"estimate": 11}] * 4, [0.2, 5.0, 9.0, 60.0]) == "..!!"


def test_bad_data_neither_clears_an_alarm_nor_starts_its_hold_again(rig):
    high, stuck = {"estimate": 11}, {"estimate": 0, "status": "bad-data"}
    alarm = alarm_of(rig, "force", "over", over=["10"], hold_s=0.4)
    assert states(alarm, [high, stuck, high, stuck, high, *[stuck] * 5]) == "....!!!!!!"


def test_a_worn_belt_needs_a_sure_estimate_and_stays_worn_while_idle(rig):
    worn, new = {"estimate": "<b>worn</b>", "confidence": 0.9}, {"estimate": "new", "confidence": 0.9}
    rows = [worn | {"confidence": 0.5}, worn, new | {"status": "idle"}, new]
    assert states(alarm_of(rig, "state", "worn", hold_s=0), rows) == ".!!."


def test_dress_now_stays_through_dress_soon(rig):
    rows = [{"verdict": verdict} for verdict in ("dress soon", "dress now", "dress soon", None, "fine")]
    assert states(alarm_of(rig, "wear", "dress"), rows) == ".!!!."


def test_dress_soon_gives_notice_until_dress_now_takes_its_place(rig):
    stream = grindsense.load(rig.model("wear")).stream()
    alarms, active = Alarms(stream.model, rules_for(stream, 6)), []
    for verdict in ("fine", "dress soon", "fine", "dress soon", "dress now", "dress soon"):
        alarms.update({"target": "wear", "status": "ok", "verdict": verdict})
        active.append(list(alarms.active))
    assert active == [[], ["Dress soon"], [], ["Dress soon"], ["Dress now"], ["Dress now"]]


def test_unfamiliar_data_must_last(rig):
    assert states(alarm_of(rig, "force", "unfamiliar"), [{"status": "unfamiliar"}] * 12) == "." * 10 + "!!"


@pytest.mark.parametrize(
    ("task", "keys", "message"),
    [
        ("force", {"over": ["much"]}, "positive VALUE"),
        ("force", {"over": ["G=3"]}, 'no target "G"'),
        ("force", {"worn": ["old"]}, "use --over"),
        ("state", {"over": ["3"]}, "use --worn"),
        ("state", {"worn": ["old"]}, 'no class "old"'),
    ],
)
def test_an_alarm_that_could_never_ring_is_refused(rig, task, keys, message):
    with pytest.raises(GrindsenseError, match=message):
        alarm_of(rig, task, "", **keys)


def test_revised_advice_raises_its_alarm_and_counts_towards_no_other(rig):
    stream = grindsense.load(rig.model("wear")).stream()
    alarms = Alarms(stream.model, rules_for(stream, 6))
    for _ in range(5):
        alarms.revise({"target": "wear", "status": "unfamiliar", "verdict": "dress now"})
    assert list(alarms.active) == ["Dress now"]
