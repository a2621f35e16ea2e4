// Starts the page. The canvases are drawn in the order of these imports.

import "./view.js";
import "./signals.js";
import "./marks.js";
import "./panels.js";
import { open } from "./recordings.js";
import { json } from "./requests.js";
import { $, redraw, state, warn } from "./state.js";

new ResizeObserver(redraw).observe($("plot"));
$("plot").focus();
try {
  state.summary = await json("summary");
  const number = Number(location.hash.slice(1)) - 1;
  await open(number in state.summary.recordings ? number : 0);
} catch (error) {
  warn(error.message, "Try again", () => location.reload());
}
