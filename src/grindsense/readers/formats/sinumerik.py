"""SINUMERIK Operate traces as XML. A value is written only when it changes, so each holds until the next."""

from xml.etree import ElementTree

import numpy as np

from grindsense.core.errors import GrindsenseError, counted
from grindsense.core.recording import Finding
from grindsense.readers import limits
from grindsense.readers.columns import Column, ColumnGroup, Request, left_out
from grindsense.readers.text.blocks import whole_text


def read_sinumerik(request: Request) -> list[ColumnGroup]:
    groups = []
    for number, frame in enumerate(ElementTree.fromstring(whole_text(request.path)).iter("dataFrame"), 1):
        records = [record.attrib for record in frame.iter("rec")]
        header = {key: value for node in frame.iter("frameHeader") for key, value in node.items()}
        signals = [(node.get("description") or node.attrib["name"], node.attrib) for node in frame.iter("dataSignal")]
        findings = left_out("Signals with no values", (n for n, s in signals if not any(s["id"] in r for r in records)))
        if lost := int(header.get("dropOuts", 0)):
            stated = f"The trace states {counted(lost, 'dropout')}, in which the last values stand."
            findings += (Finding("dropped", stated),)
        for name, signal in signals:
            if changes := [(float(r["time"]), float(r[signal["id"]])) for r in records if signal["id"] in r]:
                (times, values), step_s = np.array(changes).T, float(signal["interval"])
                count = int(
                    (max(float(records[-1]["time"]), float(header.get("stopInc", 0))) - times[0]) / step_s + 1.01
                )
                limits.check(request.path, "samples", count * len(signals), limits.SAMPLES)
                held = values[np.searchsorted(times, times[0] + (np.arange(count) + 0.5) * step_s) - 1]
                groups.append(ColumnGroup([Column(name, held)], 1 / step_s, times[0], f"frame {number}", (), findings))
    if not groups:
        raise GrindsenseError(f"{request.path} is XML, but no SINUMERIK trace with samples. Export it as CSV.")
    return groups
