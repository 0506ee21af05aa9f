// The daemon's status in an owner's words.

const STATES = {
  idle: "Ready",
  fault: "Needs attention",
  learn: "Learning the floor",
  sense: "Scanning",
  move: "Moving",
  orient: "Finding itself",
  place: "Saving this place",
  goto: "On its way",
  "goto-sensation": "Following a route",
};

export function stateWords({ state, ready }) {
  return state === "idle" && !ready ? "Starting" : (STATES[state] ?? state);
}

export function detailWords(status) {
  const progress = Object.entries((isBusy(status) && status.progress) || {})
    .filter(([key, value]) => value !== null && key !== "fraction")
    .map(([key, value]) => `${key.replaceAll("_", " ")} ${number(value)}`);
  return (status.oriented && progress.length ? progress : [belief(status), ...progress]).join(" · ");
}

export function isBusy({ state }) {
  return state !== "idle" && state !== "fault";
}

export function facts({ pose, oriented, port, connected, map, map_name, fit, methods }) {
  const degrees = pose && Math.round((pose.heading * 180) / Math.PI);
  return Object.entries({
    Port: `${port} (${connected ? "connected" : "not connected"})`,
    Map: map ? `${map_name}: ${number(map.area)} m², ${map.scans} scans` : "none",
    Pose: oriented && pose ? `x ${pose.x.toFixed(2)} m, y ${pose.y.toFixed(2)} m, ${degrees}°` : "unknown",
    Fit: fit == null ? "unknown" : number(fit),
    Methods: Object.entries(methods ?? {}).map((pair) => pair.join(" ")).join(", "),
  });
}

function belief({ oriented, map, spread, n, hypotheses }) {
  if (!map) return "No map yet";
  if (oriented) return `Knows where it is${spread ? `, to ${Math.ceil(spread * 100)} cm` : ""}`;
  return hypotheses?.length && n > 1 ? `Could be in ${n} places` : "Not sure where it is";
}

function number(value) {
  return typeof value === "number" ? +value.toFixed(Math.abs(value) < 10 ? 2 : 0) : value;
}
