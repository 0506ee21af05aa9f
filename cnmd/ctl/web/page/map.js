// The map: drawing it, and panning, pinching and tapping it.

import { drawDial } from "./dial.js";
import { Pen, from } from "./pen.js";

const TAP_SLOP_PX = 8;
const PLACE_REACH_PX = 24;
const SMALLEST_VIEW_M = 5;
const [FEWEST_PX_A_METRE, MOST_PX_A_METRE] = [1, 400];
// The lower edge is under the dial and the buttons.
const [MARGIN_PX, LOWER_MARGIN_PX] = [24, 70];

export class MapView {
  #canvas;
  #dial;
  #scene;
  #centre = [0, 0];
  #scale = 40;
  #fitted = true;
  #due = false;
  #fingers = new Map();
  #tapStart = null;

  constructor(canvas, dial, scene, onTap) {
    [this.#canvas, this.#dial, this.#scene] = [canvas, dial, scene];
    new ResizeObserver(() => this.redraw()).observe(canvas);
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#fingers.set(event.pointerId, where(event));
      this.#tapStart = this.#fingers.size === 1 && event.button === 0 ? where(event) : null;
    };
    canvas.onpointermove = (event) => this.#drag(event.pointerId, where(event));
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      this.#fingers.delete(event.pointerId);
      const pixel = this.#tapStart;
      this.#tapStart = null;
      if (pixel && event.type === "pointerup") onTap(this.#toMap(pixel), this.#placeAt(pixel));
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), where(event));
    };
  }

  zoom(factor, pixel = this.toScreen(this.#centre)) {
    const held = this.#toMap(pixel);
    this.#scale = Math.min(Math.max(this.#scale * factor, FEWEST_PX_A_METRE), MOST_PX_A_METRE);
    this.#hold(held, pixel);
  }

  fit() {
    this.#fitted = true;
    this.redraw();
  }

  redraw() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      this.#draw();
    });
  }

  toScreen = ([x, y]) => [
    this.#canvas.clientWidth / 2 + (x - this.#centre[0]) * this.#scale,
    this.#canvas.clientHeight / 2 - (y - this.#centre[1]) * this.#scale,
  ];

  #toMap([across, down]) {
    return [
      this.#centre[0] + (across - this.#canvas.clientWidth / 2) / this.#scale,
      this.#centre[1] - (down - this.#canvas.clientHeight / 2) / this.#scale,
    ];
  }

  // Pan so that `point` of the map lies under `pixel`.
  #hold(point, pixel) {
    const under = this.#toMap(pixel);
    this.#centre = this.#centre.map((value, axis) => value + point[axis] - under[axis]);
    this.#fitted = false;
    this.redraw();
  }

  #drag(finger, pixel) {
    const before = this.#fingers.get(finger);
    if (!before || (this.#tapStart && distance(pixel, this.#tapStart) < TAP_SLOP_PX)) return;
    this.#tapStart = null;
    this.#fingers.set(finger, pixel);
    const other = [...this.#fingers].find(([id]) => id !== finger)?.[1];
    if (other) this.zoom((distance(pixel, other) + 1) / (distance(before, other) + 1), other);
    else this.#hold(this.#toMap(before), pixel);
  }

  #placeAt(pixel) {
    const gap = ({ pose }) => (pose ? distance(this.toScreen([pose.x, pose.y]), pixel) : Infinity);
    const near = this.#scene.places.filter((place) => gap(place) < PLACE_REACH_PX);
    return near.sort((one, other) => gap(one) - gap(other))[0];
  }

  #frame({ width, height }) {
    const { floor, status } = this.#scene;
    const points = floor?.outline.length ? floor.outline : [[status.pose?.x ?? 0, status.pose?.y ?? 0]];
    const spans = [0, 1].map((axis) => {
      const values = points.map((point) => point[axis]);
      return [Math.min(...values), Math.max(...values)];
    });
    const [wide, tall] = spans.map(([low, high]) => Math.max(high - low, SMALLEST_VIEW_M));
    const room = [width - 2 * MARGIN_PX, height - MARGIN_PX - LOWER_MARGIN_PX];
    this.#scale = Math.max(Math.min(room[0] / wide, room[1] / tall), FEWEST_PX_A_METRE);
    this.#centre = spans.map(([low, high]) => (low + high) / 2);
    this.#centre[1] -= (LOWER_MARGIN_PX - MARGIN_PX) / 2 / this.#scale;
  }

  #draw() {
    const { floor, status, trail, zones, draft, places, target } = this.#scene;
    const pen = new Pen(this.#canvas);
    if (this.#fitted) this.#frame(pen);
    if (floor) this.#drawFloor(pen.context, floor);
    for (const [name, corners] of Object.entries(zones)) this.#drawZone(pen, corners, name);
    pen.line(trail.map(this.toScreen), "trail", 1.5);
    const path = (status.path ?? []).map(this.toScreen);
    pen.line(path, "plan", 3);
    if (path.length) pen.dot(path.at(-1), 5, "plan");
    for (const { name, pose } of places.filter((place) => place.pose)) {
      const [x, y] = this.toScreen([pose.x, pose.y]);
      pen.dot([x, y], 6, "place");
      pen.label([x, y - 14], name, "place");
    }
    if (!status.oriented) this.#drawBelief(pen, status.hypotheses ?? []);
    if (status.pose) this.#drawRobot(pen, status);
    this.#drawZone(pen, draft, "");
    for (const corner of draft) pen.dot(this.toScreen(corner), 5, "zone");
    if (target) {
      pen.dot(this.toScreen(target), 15, "plan", 0.3);
      pen.dot(this.toScreen(target), 5, "plan");
    }
    this.#drawScale(pen);
    if (status.sensed) drawDial(this.#dial, status);
  }

  #drawFloor(context, { image, origin, resolution }) {
    const cell = resolution * this.#scale;
    context.save();
    context.translate(...this.toScreen([origin.x, origin.y]));
    context.scale(cell, -cell);
    context.rotate(origin.heading);
    Object.assign(context, { imageSmoothingEnabled: cell < 4, imageSmoothingQuality: "high" });
    context.drawImage(image, 0, 0);
    context.restore();
  }

  #drawZone(pen, corners, name) {
    const pixels = corners.map(this.toScreen);
    pen.shape(pixels, "zone", 0.2);
    pen.line([...pixels, ...pixels.slice(0, 1)], "zone", 2);
    const mean = (axis) => pixels.reduce((sum, pixel) => sum + pixel[axis], 0) / pixels.length;
    if (name) pen.label([mean(0), mean(1) + 4], name, "zone");
  }

  #drawBelief(pen, hypotheses) {
    const most = Math.max(...hypotheses.map((each) => each[3]));
    for (const [x, y, heading, weight] of hypotheses) {
      const share = Math.sqrt(weight / most) || 0;
      const ends = [[x, y], from({ x, y, heading }, 12 / this.#scale)].map(this.toScreen);
      pen.dot(ends[0], 2.5 + 4 * share, "belief", 0.35 + 0.5 * share);
      pen.line(ends, "belief", 1.5, 0.35 + 0.5 * share);
    }
  }

  #drawRobot(pen, { pose, oriented, robot, sensed }) {
    const centre = this.toScreen([pose.x, pose.y]);
    (sensed ?? []).forEach((metres, index) => {
      if (metres == null) return;
      const [x, y] = from(pose, ...robot.mounts[index].slice(0, 2));
      const echo = this.toScreen(from({ x, y, heading: pose.heading + robot.bearings[index] }, metres));
      pen.line([centre, echo], "echo", 1, 0.25);
      pen.dot(echo, 2.2, "echo");
    });
    const radius = Math.max(robot.radius, 9 / this.#scale);
    pen.dot(centre, radius * this.#scale, oriented ? "robot" : "belief");
    const arrow = [[0.8, 0], [-0.5, 0.5], [-0.2, 0], [-0.5, -0.5]];
    const corners = arrow.map(([ahead, left]) => from(pose, ahead * radius, left * radius));
    pen.shape(corners.map(this.toScreen), "paper");
  }

  #drawScale(pen) {
    const most = 90 / this.#scale;
    const power = 10 ** Math.floor(Math.log10(most));
    const metres = [5, 2, 1].map((step) => step * power).find((length) => length <= most) ?? power;
    const [right, y] = [pen.width - 12, pen.height - 62];
    const left = right - metres * this.#scale;
    pen.line([[left, y - 4], [left, y], [right, y], [right, y - 4]], "ink", 1.5);
    pen.label([right - 5, y - 5], `${+metres.toPrecision(1)} m`, "ink", "right");
  }
}

function where(event) {
  return [event.offsetX, event.offsetY];
}

function distance(one, other) {
  return Math.hypot(one[0] - other[0], one[1] - other[1]);
}
