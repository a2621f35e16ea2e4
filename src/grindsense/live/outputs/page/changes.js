// The buttons that change a tool's history. Each asks first, and acts on the tool that it named when it was pressed.

import { $, clockTime, made, say } from "./words.js";

const TOKEN = "grindsense-token";
const [dialog, form] = [$("dialog"), $("dialog form")];
let shown, needsToken, asked;

export function showChanges(tile, isGuarded) {
  [shown, needsToken] = [tile, isGuarded];
  const isOpen = tile.can_dress && !["ended", "stopped", "failed", "offline"].includes(tile.status);
  $("#dress").hidden = !isOpen || tile.passes === 0;
  $("#measure").hidden = !isOpen || !tile.passes;
  $("#undo").hidden = !isOpen || !tile.undoable;
  say($("#dress"), `I have dressed ${tile.name || "the tool"}`);
  if (tile.undoable) say($("#undo"), `Undo the ${tile.undoable.what} of ${clockTime(tile.undoable.at)}`);
}

function ask(change, question, effect, answer) {
  asked = { station: shown.station, tool: shown.tool, ...change };
  form.reset();
  say($("h2", form), question);
  say($("#effect"), effect);
  say($("#confirm"), answer);
  say($("#refusal"), "");
  $("#asks-token").hidden = !needsToken || Boolean(localStorage.getItem(TOKEN));
  const isMeasurement = change.action === "measure";
  $("#asks-value").hidden = form.elements.value.disabled = !isMeasurement;
  $("#asks-target").hidden = !isMeasurement || shown.targets.length < 2;
  form.elements.target.replaceChildren(...shown.targets.map(({ name }) => Object.assign(made("option", name), { value: name })));
  nameTheValue();
  dialog.showModal();
}

function nameTheValue() {
  const { name, unit } = shown.targets[form.elements.target.selectedIndex];
  say($("#asks-value span"), unit ? `${name} in ${unit}` : name);
}

async function send() {
  if (asked.action === "measure") Object.assign(asked, { value: form.elements.value.valueAsNumber, target: form.elements.target.value });
  const token = form.elements.token.value.trim() || localStorage.getItem(TOKEN) || "";
  const headers = { "X-Grindsense": "1", Authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}` };
  const answer = await fetch("change", { method: "POST", headers, body: JSON.stringify(asked) });
  if (answer.status === 401) {
    localStorage.removeItem(TOKEN);
    $("#asks-token").hidden = false;
  } else if (token) localStorage.setItem(TOKEN, token);
  return answer.ok ? dialog.close() : say($("#refusal"), await answer.text());
}

const toolName = () => shown.name || "this tool";

$("#dress").addEventListener("click", () => {
  ask({ action: "dress" }, `Has ${toolName()} been dressed?`, "Its next pass starts a new life. You can undo this.", "Yes, it is dressed");
});
$("#measure").addEventListener("click", () => {
  ask({ action: "measure" }, `What was measured on ${toolName()}?`, "It holds for the latest pass, and corrects the estimates from the next one on. You can undo this.", "Enter");
});
form.elements.target.addEventListener("change", nameTheValue);
$("#undo").addEventListener("click", () => {
  const { what, at } = shown.undoable;
  ask({ action: "undo", at }, `Undo the ${what} of ${toolName()}?`, "Its life goes on as it was, with the passes that it has made since.", "Undo");
});
$("#cancel").addEventListener("click", () => dialog.close());
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  $("#confirm").disabled = true;
  await send().catch(() => say($("#refusal"), "That did not reach grindsense. Try again."));
  $("#confirm").disabled = false;
});
