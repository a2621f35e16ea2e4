// Lists of {start, end, label}, in order of time. No function changes a list or a stretch that it is given.

export const inOrder = (list) => list.toSorted((a, b) => a.start - b.start || a.end - b.end);
export const at = (list, time) => list.findLast((one) => one.start <= time && time < one.end);
export const overlap = (a, b) => a.start < b.end && b.start < a.end;

// Without the time of `span`. A remainder that is shorter than `least` goes too.
export function cleared(list, span, least) {
  const around = (one) => [
    { ...one, end: span.start },
    { ...one, start: span.end },
  ];
  return list.flatMap((one) =>
    overlap(one, span) ? around(one).filter((part) => part.end - part.start >= least) : [one],
  );
}

// With `stretch` in the place of whatever had its time.
export const painted = (list, stretch, least) => inOrder([...cleared(list, stretch, least), stretch]);

// With like neighbours as one, where they meet at one of the times `joints`.
export function joined(list, joints) {
  const result = [];
  for (const one of list) {
    const last = result.at(-1);
    const isLike = last?.label === one.label && JSON.stringify(last.cells) === JSON.stringify(one.cells);
    if (isLike && last.end === one.start && joints.has(one.start))
      result[result.length - 1] = { ...last, end: one.end };
    else result.push(one);
  }
  return result;
}

// The spans from 0 to `duration` that no stretch has.
export function gaps(list, duration) {
  const found = [];
  let reached = 0;
  for (const one of [...list, { start: duration, end: duration }]) {
    if (one.start > reached) found.push({ start: reached, end: one.start });
    reached = Math.max(reached, one.end);
  }
  return found;
}

// The time that each of `first` shares with each of `second`, with both of them.
export function shared(first, second) {
  const found = [];
  let from = 0;
  for (const a of first) {
    while (from < second.length && second[from].end <= a.start) from++;
    for (let place = from; place < second.length && second[place].start < a.end; place++) {
      const b = second[place];
      if (overlap(a, b)) found.push({ start: Math.max(a.start, b.start), end: Math.min(a.end, b.end), a, b });
    }
  }
  return found;
}

// Where two stretches of one list have the same time, as an index that was typed may say.
export const clashes = (list) => shared(list, list).filter(({ a, b }) => a !== b);
