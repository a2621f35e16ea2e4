"""Timing two routes side by side, and printing the result as a Markdown row."""

import time


def best_of(function, repeats=3):
    """The shortest wall time of a few calls, and the last result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
    return min(times), result


def header():
    print("| Job | grindsense | Peer | Peer's time | Ratio | Note |\n|---|---|---|---|---|---|")


def row(job, ours_s, peer, peer_s, note=""):
    print(f"| {job} | {ours_s:.3g} s | {peer} | {peer_s:.3g} s | {peer_s / ours_s:.3g}x | {note} |", flush=True)
