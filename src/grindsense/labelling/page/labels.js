// One recording's stretches and cells, with their history. Each change is saved at once, after those before it.

import { json } from "./requests.js";
import { classNamed, refresh, selectStretch, state, warn } from "./state.js";
import { inOrder } from "./stretches.js";

const CHANGED_ELSEWHERE = 409;
const UNSTORABLE = 422;

export class Labels {
  constructor(number, duration) {
    Object.assign(this, { number, duration, version: null, status: "saved", saves: 0, saving: Promise.resolve() });
  }

  get stretches() {
    return this.now.stretches;
  }

  get cells() {
    return this.now.cells;
  }

  // Takes up what the index says, if that has changed. Gives whether it had.
  async load({ force = false } = {}) {
    const saves = this.saves;
    const { version, stretches, cells, columns } = await json(`${this.number}/labels`);
    // A column may have been added for another recording.
    for (const name of Object.keys(cells)) if (this.now) this.now.cells[name] ??= cells[name];
    if (!force && (version === this.version || this.status !== "saved" || saves !== this.saves)) return false;
    const opened = stretches.map(({ start_s, end_s, label, ...rest }) => {
      const [start, end] = [start_s ?? 0, end_s ?? this.duration];
      return { ...rest, start, end, label: classNamed(label), stored: { start, end, start_s, end_s } };
    });
    this.now = this.saved = { stretches: inOrder(opened), cells };
    Object.assign(this, { version, columns, past: [], future: [], status: "saved" });
    if (state.labels === this) selectStretch(null);
    return true;
  }

  // Each of these three gives whether it changed anything. Nothing changes while an earlier change cannot be saved.
  change(parts) {
    if (this.status === "failed") return false;
    this.future = [];
    return this.#step([{ ...this.now, ...parts }], this.past);
  }

  undo() {
    return this.#step(this.past, this.future);
  }

  redo() {
    return this.#step(this.future, this.past);
  }

  #step(from, to) {
    if (!from.length || this.status === "failed") return false;
    to.push(this.now);
    this.now = from.pop();
    if (this.status === "saved") this.saving = this.#save();
    return true;
  }

  async #save() {
    this.status = "saving";
    this.saves++;
    try {
      while (this.saved !== this.now) {
        const sent = this.now;
        const body = JSON.stringify({ version: this.version, stretches: sent.stretches.map(asRow), cells: sent.cells });
        this.version = (await json(`${this.number}/labels`, { method: "PUT", body })).version;
        this.saved = sent;
      }
      this.status = "saved";
    } catch (error) {
      await this.#recover(error).catch((further) => this.#offerRetry(further));
    }
    refresh();
  }

  async #recover(error) {
    if (error.status === CHANGED_ELSEWHERE) {
      await this.load({ force: true });
      warn(`Your last change was not saved: ${error.message} They are now shown as the index has them.`);
    } else if (error.status === UNSTORABLE) {
      this.past = this.past.slice(0, Math.max(this.past.lastIndexOf(this.saved), 0));
      Object.assign(this, { now: this.saved, future: [], status: "saved" });
      selectStretch(null);
      warn(`Your last change was taken back: ${error.message}`);
    } else {
      this.#offerRetry(error);
    }
  }

  #offerRetry(error) {
    this.status = "failed";
    warn(`Not saved: ${error.message}`, "Try again", () => (this.saving = this.#save()));
  }
}

// A stretch that has not moved keeps an empty start or end, which means the recording's.
function asRow({ start, end, label, cells, source, stored }) {
  const { start_s, end_s } = stored?.start === start && stored?.end === end ? stored : { start_s: start, end_s: end };
  return { start_s, end_s, label, cells, source };
}
