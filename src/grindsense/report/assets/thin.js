"use strict";

// Long traces are thinned to the least and greatest value under each pixel, so no peak is lost at any zoom.

function firstAtOrAfter(x, value) {
  let low = 0, high = x.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (x[middle] < value) low = middle + 1; else high = middle;
  }
  return low;
}

// For each pixel: the places of its least `low` and greatest `high`, or null where it has no value.
function extremes(x, low, high, [from, to], pixels) {
  const start = Math.max(firstAtOrAfter(x, from) - 1, 0), stop = Math.min(firstAtOrAfter(x, to) + 1, x.length);
  const width = stop - start > 2 * pixels ? (to - from) / pixels : 0;
  const found = [];
  for (let at = start; at < stop;) {
    const edge = x[at] + width;
    let least = -1, most = -1;
    do {
      if (Number.isFinite(low[at] + high[at])) {
        if (least < 0 || low[at] < low[least]) least = at;
        if (most < 0 || high[at] > high[most]) most = at;
      }
    } while (++at < stop && x[at] < edge);
    if (least >= 0) found.push([least, most]);
    if (!Number.isFinite(low[at - 1] + high[at - 1])) found.push(null);
  }
  return found;
}

function thinLine({ x, y }, range, pixels) {
  const places = extremes(x, y, y, range, pixels).flatMap((pair) =>
    !pair ? [null] : pair[0] === pair[1] ? [pair[0]] : [Math.min(...pair), Math.max(...pair)]);
  return { x: places.map((at) => (at === null ? null : x[at])), y: places.map((at) => (at === null ? null : y[at])) };
}

// One closed outline for each unbroken stretch.
function thinBand({ x, low, high }, range, pixels) {
  const outline = { x: [], y: [] };
  const add = (left, up) => { outline.x.push(left); outline.y.push(up); };
  let stretch = [];
  for (const pair of [...extremes(x, low, high, range, pixels), null]) {
    if (pair) {
      stretch.push(pair);
    } else if (stretch.length) {
      for (const [, most] of stretch) add(x[most], high[most]);
      for (const [least] of stretch.reverse()) add(x[least], low[least]);
      add(null, null);
      stretch = [];
    }
  }
  return outline;
}

function thinned(trace, range, pixels) {
  const { long, low, high, ...rest } = trace;
  return long ? { ...rest, ...(low ? thinBand : thinLine)(trace, range, pixels) } : rest;
}
