// Keeps a copy of what the daemon knows, shows it, and turns taps into requests.

import { unpackFloor } from "./floor.js";
import { Link } from "./link.js";
import { MapView } from "./map.js";
import { $, deleteButton, element, jobButton, row } from "./parts.js";
import { detailWords, facts, isBusy, stateWords } from "./words.js";

const MESSAGE_MS = 5000;
const TRAIL_POINTS = 2000;
const PLAN_EVERY_MS = 700;

export const scene = {
  status: {},
  floor: null,
  trail: [],
  places: [],
  zones: {},
  draft: [],
  target: null,
};
let online = false;
let jobsAsked = 0;
let tab = "home";
let messageTimer;
let shownPlan = null;
let fetchingPlan = false;
let nameInUse = null;

export const view = new MapView($("map"), $("dial"), scene, onTap);
export const link = new Link({ open: onOpen, close: onClose, event: onEvent });

const refresh = {
  async places() {
    scene.places = (await link.call("place.list")).places;
    const rows = scene.places.map(({ name }) =>
      row(name, "", remover("place", name), jobButton("Go to", name, () => goToPlace(name))),
    );
    $("place-list").replaceChildren(...rows);
  },
  async routes() {
    const rows = (await link.call("route.list")).routes.map(({ name, sensations }) =>
      row(name, `${sensations} scans`, remover("route", name), jobButton("Run", name, () => runRoute(name))),
    );
    $("route-list").replaceChildren(...rows);
  },
  async zones() {
    const { zones, unconfirmed, lost } = await link.call("zone.list");
    scene.zones = zones;
    const rows = Object.entries(zones).map(([name, corners]) =>
      unconfirmed.includes(name)
        ? row(name, "drawn on another map: does it lie right?", remover("zone", name), confirmer(name))
        : row(name, corners.length > 2 ? "area" : "line", remover("zone", name)),
    );
    if (lost) rows.push(row("Some zones may be lost", "Draw them again, then confirm.", confirmer()));
    $("zone-list").replaceChildren(...rows);
  },
  async faults() {
    const rows = (await link.call("faults")).faults.map(({ kind, message, time }) =>
      row(message, `${kind}, ${new Date(time * 1000).toLocaleString()}`),
    );
    $("fault-list").replaceChildren(...rows.reverse());
  },
  async trail() {
    scene.trail = (await link.call("trail")).trail;
  },
  async map() {
    shownPlan = null;
    followPlan();
    await Promise.all([refresh.places(), refresh.zones(), refresh.trail()]);
  },
};

function update(...parts) {
  for (const part of parts) refresh[part]?.().then(render, complain);
}

async function onOpen() {
  try {
    scene.status = await link.call("subscribe");
  } catch {
    return; // The page's server is up, but the daemon is not.
  }
  online = true;
  render();
  update("map", "routes", "faults");
}

function onClose() {
  online = false;
  withdrawOffer();
}

function onEvent(event) {
  if (event.type === "changed") update(event.what);
  if (event.type === "fault") update("faults");
  if (event.type === "job") update("trail", "places");
  if (event.type !== "status") return;
  const { pose, oriented } = (scene.status = event.status);
  if (pose && oriented) scene.trail = [...scene.trail.slice(-TRAIL_POINTS), [pose.x, pose.y]];
  followPlan();
  render();
}

// One request at a time, and spaced out: the robot waits while the daemon draws its plan.
async function followPlan() {
  const wanted = `${scene.status.map?.id} ${scene.status.map?.revision}`;
  if (fetchingPlan || wanted === shownPlan || !online) return;
  [fetchingPlan, shownPlan] = [true, wanted];
  try {
    const { plan } = await link.call("map.plan");
    scene.floor = plan && (await unpackFloor(plan));
  } catch (error) {
    complain(error);
  }
  render();
  await new Promise((resolve) => setTimeout(resolve, PLAN_EVERY_MS));
  fetchingPlan = false;
  followPlan();
}

function render() {
  const { status, draft } = scene;
  const busy = jobsAsked > 0 || isBusy(status);
  document.body.classList.toggle("offline", !online);
  $("lamp").className = !online || status.fault ? "bad" : busy ? "busy" : "idle";
  $("state").textContent = online ? stateWords(status) : "Not connected";
  $("detail").textContent = online ? detailWords(status) : "Trying again. Are cnmd and cnmctl web running?";
  $("mock").hidden = !status.mock;
  $("fault").hidden = !online || !status.fault;
  $("fault").textContent = status.fault?.message;
  $("empty").hidden = !online || busy || Boolean(status.map);
  $("sonar").hidden = !status.sensed;
  $("teaching").hidden = !status.recording;
  $("teaching-text").textContent = `Teaching ${status.recording}`;
  $("route-form").hidden = Boolean(status.recording);
  $("zone-form").hidden = !draft.length;
  $("zone-save").disabled = draft.length < 2;
  $("zone-hint").textContent = draft.length
    ? "Two corners make a line that is never crossed. More make an area."
    : "Tap the map to mark the corners of a place to keep out of.";
  for (const button of document.querySelectorAll("[data-job]")) button.disabled = !online || busy;
  $("orient").disabled ||= !status.map;
  if (online && tab === "health") {
    const pairs = facts(status).flatMap(([term, value]) => [element("dt", term), element("dd", value)]);
    $("facts").replaceChildren(...pairs);
  }
  view.redraw();
}

// Bad news stays until it is tapped, or the next request.
function tell(text, bad = false) {
  clearTimeout(messageTimer);
  Object.assign($("message"), { textContent: text, hidden: !text, className: bad ? "notice bad" : "notice" });
  if (text && !bad) messageTimer = setTimeout(() => tell(""), MESSAGE_MS);
}

function complain(error) {
  if (error.kind !== "offline") tell(error.message, error.kind !== "stopped");
}

async function request(method, params, done = () => "") {
  tell("");
  try {
    tell(done(await link.call(method, params)));
    return true;
  } catch (error) {
    if (error.in_use) nameInUse = error.in_use;
    else complain(error);
    return false;
  }
}

async function job(method, params, done) {
  jobsAsked++; // The daemon's word comes too late to keep off a second tap.
  withdrawOffer();
  // A phone that sleeps drops the connection, which stops the job.
  const awake = navigator.wakeLock?.request().catch(() => null);
  const succeeded = await request(method, params, done);
  jobsAsked--;
  render();
  if (!online) tell("The connection was lost. That stops the job that this page started.", true);
  awake?.then((lock) => lock?.release());
  return succeeded;
}

const arrival = ({ arrived }) => (arrived ? "Arrived." : "It did not arrive.");
const goToPlace = (name) => job("goto.place", { name }, arrival);
const remover = (kind, name) => deleteButton(name, () => request(`${kind}.delete`, { name }));

function confirmer(name) {
  const onclick = () => request("zone.confirm", name ? { name } : {});
  return Object.assign(element("button", "Confirm"), { onclick, ariaLabel: `Confirm ${name ?? "the zones"}` });
}

// Saves under the form's name, and asks first if that would replace something.
function onSave(form, kind, save) {
  const attempt = async (params) => {
    nameInUse = null;
    if (await save(params)) return form.reset();
    if (!nameInUse) return;
    offer(`There is already a ${kind} named ${nameInUse}.`, "Replace", () => {
      withdrawOffer();
      attempt({ ...params, replace: true });
    });
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt({ name: form.elements.name.value.trim() });
  };
}

function offer(text, action, onTap) {
  $("offer-text").textContent = text;
  Object.assign($("offer-go"), { textContent: action, onclick: onTap });
  $("offer").hidden = false;
}

function runRoute(route) {
  const manner = { reverse: $("reverse").checked, laps: $("patrol").checked ? 0 : 1 };
  return job("goto.sensation", { route, ...manner }, arrival);
}

// A tap only offers the trip, so that a stray finger moves nothing.
function onTap([x, y], place) {
  withdrawOffer();
  if (!online || !scene.floor) return;
  if (tab === "zones") {
    scene.draft.push([x, y]);
  } else if (place || scene.floor.isFree([x, y])) {
    scene.target = place ? [place.pose.x, place.pose.y] : [x, y];
    if (place) offer(`Go to ${place.name}?`, "Go", () => goToPlace(place.name));
    else offer("Go here?", "Go", () => job("goto.pose", { x, y }, arrival));
  }
  render();
}

function withdrawOffer() {
  scene.target = null;
  $("offer").hidden = true;
  render();
}

function showTab(name) {
  tab = name;
  for (const button of document.querySelectorAll("[role=tab]")) {
    const panel = $(button.getAttribute("aria-controls"));
    panel.hidden = panel.id !== name;
    button.setAttribute("aria-selected", !panel.hidden);
    button.onclick = () => showTab(panel.id);
  }
  scene.draft = [];
  withdrawOffer();
}

const stop = () => request("stop", {}, () => "Stopped.");
// On the touch itself: a hurried finger slides, and then there is no click.
$("stop").onpointerdown = $("stop").onclick = stop;
addEventListener("keydown", ({ key }) => key === "Escape" && stop());

$("learn").onclick = () =>
  job("learn", {}, ({ complete, unvisited }) => {
    const places = unvisited.map(({ x, y }) => `(${x}, ${y})`).join(", ");
    if (places) return `Part of the floor is learned. It could not get in at ${places}.`;
    return complete ? "The floor is learned." : "Part of the floor is learned.";
  });
$("orient").onclick = () => job("orient", {}, () => "It knows where it is.");
$("sense").onclick = () => job("sense");
$("finish").onclick = async () => {
  if (await request("route.finish", {}, ({ name }) => `Saved the route ${name}.`)) showTab("routes");
};
for (const button of $("pad").children) {
  button.onclick = () => {
    const [metres, degrees] = $("stride").value.split(" ");
    const { forward = 0, turn = 0 } = button.dataset;
    job("move", { forward: forward * metres, turn: (turn * degrees * Math.PI) / 180 });
  };
}
onSave($("place-form"), "place", (params) => job("place.save", params, ({ name }) => `Saved ${name}.`));
onSave($("route-form"), "route", async (params) => {
  const begun = await request("route.record", params, () => "Drive the route, or tap the map. Then finish.");
  if (begun) showTab("drive");
  return begun;
});
onSave($("zone-form"), "zone", async (params) => {
  const zone = { ...params, points: scene.draft };
  const saved = await request("zone.set", zone, ({ name }) => `It will keep out of ${name}.`);
  if (saved) showTab("zones");
  return saved;
});
$("zone-undo").onclick = () => {
  scene.draft.pop();
  render();
};
$("message").onclick = () => tell("");
$("offer-cancel").onclick = withdrawOffer;
$("zoom-in").onclick = () => view.zoom(1.5);
$("zoom-out").onclick = () => view.zoom(1 / 1.5);
$("fit").onclick = () => view.fit();
matchMedia("(prefers-color-scheme: dark)").onchange = () => {
  scene.floor?.paint();
  view.redraw();
};
showTab("home");
