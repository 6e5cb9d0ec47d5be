// Polls the dive and sends the operator's requests. All text goes in through textContent.
import { drawMap, drawProfile } from "./drawing.js";

const POLL_PERIOD = 200; // ms
const STALE_AFTER = 1500; // ms
const PATIENCE = 3000; // ms for an answer

const byId = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));
let briefing = null;
let view = null;
let heard = performance.now(); // when the dive made `view`

async function ask(path, options = {}) {
  const signal = AbortSignal.timeout(PATIENCE);
  const response = await fetch(`api/${path}${location.search}`, { ...options, signal });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const shown = new Map();
// Lists are rebuilt only when they change, so that they can be scrolled and selected.
function fill(id, items, build) {
  const text = JSON.stringify(items);
  if (shown.get(id) === text) return false;
  shown.set(id, text);
  byId(id).replaceChildren(...items.map(build));
  return true;
}

function label(id, text, className = "") {
  const target = byId(id);
  if (target.textContent !== text) target.textContent = text;
  target.className = className;
}

let receiptTimer;
async function send(control, body) {
  clearTimeout(receiptTimer);
  label("receipt", `Sending ${control.action}…`, "warning");
  try {
    await ask(control.action, { method: "POST", body });
  } catch (error) {
    const cause = error.name === "Error" ? error.message : "No answer: use the terminal.";
    label("receipt", `${control.label} NOT confirmed. ${cause}`, "bad");
    return false;
  }
  label("receipt", `${control.label} sent.`, "good");
  receiptTimer = setTimeout(() => label("receipt", ""), 4000);
  return true;
}

function brief() {
  document.title = `${briefing.name} – divetree console`;
  label("name", briefing.name);
  const kind = briefing.simulated ? "simulated" : "REAL VEHICLE";
  label("vehicle", `${briefing.vehicle} · ${kind}`, briefing.simulated ? "" : "real");
  for (const control of briefing.controls) {
    const button = byId(control.action);
    button.replaceChildren(element("b", "", control.label), element("small", "", control.effect));
    if (control.action !== "note") {
      button.onclick = () => send(control);
      continue;
    }
    const input = byId("note-text");
    input.placeholder = button.title = control.effect;
    byId("note-form").onsubmit = async (event) => {
      event.preventDefault();
      if (await send(control, input.value)) input.value = "";
    };
  }
}

function showView() {
  label("status", view.headline, `pill ${view.level}`);
  label("controller", view.controller.text, `pill ${view.controller.level}`);
  label("clock", view.clock);
  label("left", `${Math.round(view.done * 100)} %${view.left && ` · ${view.left} left`}`);
  byId("progress").value = view.done;
  fill("gauges", view.gauges, ({ name, note, text, level }) =>
    element("div", level, element("b", "", name), element("small", "", note), element("strong", "", text)),
  );
  fill("health", view.health, ({ name, text, level }) => element("li", level, name, element("b", "", text)));
  fill("events", [...view.events].reverse(), ({ name, text, level }) =>
    element("li", level, element("b", "", name), text),
  );
  const moved = fill("steps", view.steps, (step) => {
    const row = element("li", step.place, step.label);
    row.style.marginLeft = `${Math.min(step.level, 8) * 18}px`;
    return row;
  });
  const running = document.querySelector("#steps .running");
  if (moved && running) byId("steps").scrollTop = running.offsetTop - byId("steps").clientHeight / 3;
  drawMap(document.querySelector("#map canvas"), briefing.plan, view);
  drawProfile(document.querySelector("#profile canvas"), briefing.plan, view.profile);
}

// On a timer of its own, so that a request that hangs cannot leave old readings looking fresh.
function showFreshness() {
  const silence = performance.now() - heard;
  const status = view?.status;
  const ended = status === "ended";
  let stale = "";
  if (!ended && silence > STALE_AFTER) stale = `No contact with the dive for ${Math.round(silence / 1000)} s`;
  else if (view?.stale) stale = view.stale;
  document.body.classList.toggle("stale", Boolean(stale) || !view);
  document.body.classList.toggle("ended", ended);
  if (stale) label("banner", `STALE DATA – ${stale}. These readings are old.`, "bad");
  else if (ended) label("banner", `${view.headline}. ${view.reason} These are the last readings.`, view.level);
  else if (!view) label("banner", "Waiting for the dive to start…", "warning");
  byId("banner").hidden = Boolean(view) && !stale && !ended;
  byId("resume").disabled = status !== "paused";
  byId("pause").disabled = !["flying", "acquiring", "waiting"].includes(status);
  byId("skip").disabled = !["flying", "acquiring", "waiting", "paused"].includes(status);
  for (const id of ["abort", "stop", "note", "note-text"]) byId(id).disabled = ended;
}

setInterval(showFreshness, 100);
addEventListener("resize", () => view && showView());
while (!view?.concluded) {
  try {
    if (!briefing) {
      briefing = await ask("briefing");
      brief();
    }
    const asked = performance.now();
    const answer = await ask("view");
    heard = asked - 1000 * answer.age;
    view = answer.view;
  } catch {
    // The banner tells of the silence, and the next poll tries again.
  }
  showFreshness();
  if (view) showView();
  await sleep(POLL_PERIOD);
}
