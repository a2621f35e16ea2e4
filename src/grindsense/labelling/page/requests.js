// Talking to the server.

export async function request(path, options) {
  let response;
  try {
    response = await fetch(path, options);
  } catch {
    throw new Error("grindsense label has stopped.");
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: "grindsense label failed. See its terminal." }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const json = async (path, options) => (await request(path, options)).json();

// The part of a picture that is in view, with half a screen to each side. One request is under way at a time, and what
// has arrived is drawn meanwhile, so panning never waits.
export class Tile {
  constructor(decode, arrived, failed) {
    Object.assign(this, { decode, arrived, failed, held: null, isBusy: false, refused: null });
  }

  // `path` says what is drawn, and `columns` is how many the view has. Gives what there is of it, or null.
  get(path, { start, end }, columns, duration) {
    const held = this.held?.path === path ? this.held : null;
    const span = end - start;
    const step = span / columns;
    const covers =
      held && held.start <= Math.max(start - span / 4, 0) && held.end >= Math.min(end + span / 4, duration);
    if (!(covers && Math.abs(held.step / step - 1) < 0.01) && !this.isBusy && this.refused !== path) {
      // Columns lie on one grid, so that peaks do not flicker as the view moves.
      const first = Math.max(Math.floor((start - span / 2) / step), 0);
      const last = Math.ceil(Math.min(end + span / 2, duration) / step) + 1;
      this.#fetch({ path, start: first * step, end: last * step, columns: last - first, step });
    }
    return held;
  }

  async #fetch(tile) {
    this.isBusy = true;
    try {
      const response = await request(`${tile.path}&start_s=${tile.start}&end_s=${tile.end}&columns=${tile.columns}`);
      this.held = { ...tile, ...this.decode(await response.arrayBuffer(), tile) };
      this.refused = null;
    } catch (error) {
      this.refused = tile.path;
      this.failed(error, () => {
        this.refused = null;
        this.arrived();
      });
    }
    this.isBusy = false;
    this.arrived();
  }
}
