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
  const { area, remaining, fraction, lap } = status.progress ?? {};
  if (area !== undefined) return `${Math.round(area)} m² known, ${Math.round(remaining)} m² to look at`;
  const parts = [lap && `Lap ${lap}`, fraction && `${Math.round(fraction * 100)}% done`, belief(status)];
  return parts.filter(Boolean).join(" · ");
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
  return hypotheses?.length && n >= 1.5 ? `Could be in about ${Math.round(n)} places` : "Not sure where it is";
}

function number(value) {
  return typeof value === "number" ? +value.toFixed(Math.abs(value) < 10 ? 2 : 0) : value;
}
