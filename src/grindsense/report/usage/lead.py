"""What `usage` found in plain sentences, for the top of its report and for the terminal."""

from collections.abc import Iterator

from grindsense.core.errors import counted, listing
from grindsense.dsp.hand_arm import HIGH_HZ, LOW_HZ
from grindsense.frontends.windows import Windows
from grindsense.report.blocks import Figure, Lead, number
from grindsense.report.usage.wording import duration, named, share, unit_of
from grindsense.usage.bouts import CONTACT, Bouts
from grindsense.usage.exposure import ACTION_M_S2, LIMIT_M_S2
from grindsense.usage.result import Usage, covered_hz

_WORTH_TELLING = 0.005
_SIMULATED = "The model was trained on simulated data. Its loads and classes are no evidence about real tools."


def usage_lead(usage: Usage) -> Lead:
    model, total = usage.plan.model, usage.total
    facts = [counted(total.files, "file"), f"{duration(total.recorded_s)} recorded"]
    if usage.by:
        facts.append(f"{counted(len(usage.tallies), 'row')} by {' and '.join(usage.by)}")
    lines = [_time(usage), *_loads(usage), *_classes(usage), *_exposure(usage)]
    banner = _SIMULATED if model and model.study.simulated else ""
    return Lead("Usage", facts, lines, list(_cautions(usage)), banner, {"": list(_figures(usage))})


def _time(usage: Usage) -> str:
    total, parts = usage.total, []
    if usage.plan.axes:
        parts.append(f"ran for {duration(total.exposure.running_s)}")
    if usage.plan.scales:
        contacts = total.bouts.get(CONTACT, Bouts())
        parts.append(f"was in contact for {duration(contacts.seconds)}, in {counted(contacts.count, 'contact')}")
    recorded = f"{duration(total.recorded_s)} in {counted(total.files - total.unusable_files, 'file')}"
    return f"Of {recorded}, the tool {' and '.join(parts)}." if parts else f"There are {recorded}."


def _loads(usage: Usage) -> Iterator[str]:
    loaded = {target: profile for target, profile in usage.total.loads.items() if profile.seconds}
    for target, profile in loaded.items():
        figures, unit = usage.load_figures(target, profile), unit_of(usage, target)
        mean = figures["mean"]
        line = (
            f"In contact, {target} averaged {number(mean.value, unit)} (90% interval: {number(mean.low)} to "
            f"{number(mean.high)}), and peaked at {number(figures['peak'].value, unit)}."
        )
        if band := profile.scale.band:
            within = share(profile.within_s, profile.seconds)
            under, over = share(profile.under_s, profile.seconds), share(profile.over_s, profile.seconds)
            wanted = f"{band} {unit}".strip()
            line += f" It was in the band ({wanted}) for {within}, under it for {under} and over it for {over}."
        yield line
    if loaded and (model := usage.plan.model):
        assert isinstance(model.front, Windows)
        shares = (f"{usage.spread(target):.0%} of the true spread (sd) of {target}" for target in loaded)
        spreads = " and ".join(shares)
        source = "on held-out recordings" if model.profile_errors else "by the model's intervals"
        yield (
            f"Each load is the estimated median of {model.front.window_s:.3g} s, {1 / model.front.hop_s:.3g} times a "
            f"second, so faster peaks and cycles are not in it. Estimates also tend to the middle: {source}, they "
            f"keep {spreads}."
        )


def _classes(usage: Usage) -> Iterator[str]:
    if usage.total.bouts and not usage.plan.scales:
        ranked = sorted(usage.total.bouts.items(), key=lambda pair: -pair[1].seconds)
        times = (f"{label} {duration(bouts.seconds)} ({counted(bouts.count, 'bout')})" for label, bouts in ranked)
        yield f"The time went to: {listing(times, 8)}."


def _exposure(usage: Usage) -> Iterator[str]:
    if not usage.plan.wants_exposure:
        return
    exposures, total = {name: tally.exposure for name, tally in named(usage).items()}, usage.total.exposure
    name, worst = max(exposures.items(), key=lambda pair: pair[1].a8)
    level = f"While the tool ran, a_hv was {number(total.a_hv, 'm/s²')}."
    if not total.running_s:
        yield f"The vibration never passed {usage.plan.running_m_s2:g} m/s², so there is no exposure. Check its unit."
    elif len(exposures) == 1:
        yield f"{level} As one person's day, that is an A(8) of {number(total.a8, 'm/s²')}."
    else:
        action, limit = (sum(one.a8 > a8 for one in exposures.values()) for a8 in (ACTION_M_S2, LIMIT_M_S2))
        yield (
            f"{level} With each row as one person's day, the highest A(8) is {number(worst.a8, 'm/s²')} ({name}). "
            f"{action:,} of {len(exposures):,} rows exceed the action value of {ACTION_M_S2:g} m/s², "
            f"and {limit:,} the limit of {LIMIT_M_S2:g} m/s²."
        )
    top_hz = covered_hz(total.slowest_hz)
    missed = f" of Wh's {HIGH_HZ:,.0f} Hz, so it under-reads what is faster" if top_hz < HIGH_HZ else ""
    yield (
        f"At {total.slowest_hz:,.0f} Hz, the logger covers {LOW_HZ:.2g} to {top_hz:,.0f} Hz{missed}. "
        "This follows ISO 5349-1, but is no certified measurement."
    )


def _cautions(usage: Usage) -> Iterator[str]:
    total, plan = usage.total, usage.plan
    if total.unusable_files:
        yield f"{counted(len(usage.faults), 'file')} could not be used. Their time is missing from every figure."
    if total.lost_s > _WORTH_TELLING * total.recorded_s:
        effect = " Exposure in gaps of over a second is not counted." if plan.wants_exposure else ""
        yield f"The logger lost {duration(total.lost_s)} ({share(total.lost_s, total.recorded_s)} of the time).{effect}"
    if plan.model and total.unestimated_s > 2 * _WORTH_TELLING * total.recorded_s:
        yield f"{duration(total.unestimated_s)} ({share(total.unestimated_s, total.recorded_s)}) got no estimate."
    if total.unfamiliar_s > _WORTH_TELLING * total.recorded_s:
        yield (
            f"{duration(total.unfamiliar_s)} ({share(total.unfamiliar_s, total.recorded_s)}) are unlike the training "
            "data. They are counted, but the held-out errors do not hold for them."
        )
    if plan.scales and plan.model and plan.model.idle is None:
        yield "The model saw no idle time in training, so all time with an estimate counts as contact."
    if plan.wants_exposure and total.exposure.clipped_s:
        yield (
            f"The accelerometer clipped for {duration(total.exposure.clipped_s)}, so the exposure there is not to be "
            "trusted. Use a wider range."
        )
    if plan.wants_exposure and any(tally.recorded_s - tally.lost_s > 24 * 3600 for tally in usage.tallies.values()):
        yield "A row holds over 24 h, but A(8) is for one person's day. Group by both, as in --by operator,day."


def _figures(usage: Usage) -> Iterator[Figure]:
    total = usage.total
    if usage.plan.axes:
        yield Figure(
            "Running",
            duration(total.exposure.running_s),
            f"{share(total.exposure.running_s, total.recorded_s)} of the time",
        )
    if usage.plan.scales:
        contact_s = total.bouts.get(CONTACT, Bouts()).seconds
        yield Figure("In contact", duration(contact_s), f"{share(contact_s, total.recorded_s)} of the time")
    elif total.bouts:
        label, bouts = max(total.bouts.items(), key=lambda pair: pair[1].seconds)
        yield Figure(
            f"Longest: {label}", duration(bouts.seconds), f"{share(bouts.seconds, total.recorded_s)} of the time"
        )
    for target, profile in total.loads.items():
        if mean := usage.load_figures(target, profile).get("mean"):
            yield Figure(
                f"Mean {target}",
                number(mean.value, unit_of(usage, target)),
                f"{number(mean.low)} to {number(mean.high)}",
            )
    if usage.plan.wants_exposure:
        yield Figure("a_hv", number(total.exposure.a_hv, "m/s²"), "while the tool runs")
        highest = max(tally.exposure.a8 for tally in usage.tallies.values())
        yield Figure("Highest A(8)" if usage.by else "A(8)", number(highest, "m/s²"), f"action value {ACTION_M_S2:g}")
