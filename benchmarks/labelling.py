"""Opening and panning a simulated hour of 12 channels at 1 kHz in `grindsense label`. It needs Playwright and Chromium.

Times are CPU seconds, so they hold on a busy machine. The server's come from /proc, which only Linux has. The page's
are those of its main thread, in a window of 1440 x 900. Run it twice, so that compiling is not timed.
"""

import argparse
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import expect, sync_playwright
from processes import GRINDSENSE

RATE_HZ, CHANNELS, FRAMES = 1000, 12, 60
_PAN = """async (frames) => {
  const { aim, pan } = await import("./view.js");
  for (let frame = 0; frame < frames; frame++) {
    pan((aim.end - aim.start) / 60, { glide: false });
    await new Promise(requestAnimationFrame);
  }
}"""
_SHOW = 'async (seconds) => (await import("./view.js")).show(0, seconds, { glide: false })'


def write_recording(path, seconds):
    rng, times = np.random.default_rng(0), np.arange(seconds * RATE_HZ) / RATE_HZ
    work = (np.sin(times / 40) > 0) * np.sin(2 * np.pi * 170 * times + 2000 * np.sin(times / 30))
    channels = {f"ch{number}": (work + rng.normal(0, 0.2, len(times))).round(4) for number in range(CHANNELS)}
    pl.DataFrame({"time_s": times, **channels}).write_csv(path)


def server_seconds(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def measure(path, seconds):
    server = subprocess.Popen([*GRINDSENSE, "label", path], stdout=subprocess.PIPE, text=True)
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            tools = page.context.new_cdp_session(page)
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})

            def settled():
                page.wait_for_timeout(300)
                expect(page.locator("#plot")).to_have_attribute("aria-busy", "false", timeout=120_000)
                metrics = {one["name"]: one["value"] for one in tools.send("Performance.getMetrics")["metrics"]}
                return np.array([server_seconds(server.pid), metrics["TaskDuration"]])

            page.goto(server.stdout.readline().split()[1])
            print("| Job | Server | Page |\n|---|---|---|")
            print("| Start, read the CSV, and draw it all | {:.2f} s | {:.2f} s |".format(*settled()))
            for span in (seconds / 3, 60, 1):
                page.evaluate(_SHOW, span)
                before = settled()
                page.evaluate(_PAN, FRAMES)
                spent = (settled() - before) / FRAMES * 1e3
                print("| A frame of panning, with {:g} s in view | {:.1f} ms | {:.1f} ms |".format(span, *spent))
            peak = Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            print(f"\nThe file has {path.stat().st_size / 1e6:.0f} MB. The server's peak is {int(peak) / 1024:.0f} MB.")
    finally:
        server.send_signal(signal.SIGTERM)
        server.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="five minutes of signal, to see that it works")
    seconds = 300 if parser.parse_args().quick else 3600
    with tempfile.TemporaryDirectory() as folder:
        write_recording(Path(folder, "hour.csv"), seconds)
        measure(Path(folder, "hour.csv"), seconds)
