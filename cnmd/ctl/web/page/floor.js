// A floor plan from the socket, as an image with one pixel a cell.

import { colour, from } from "./pen.js";

const [FREE, OCCUPIED] = [0, 100];

export async function unpackFloor(plan) {
  const packed = Uint8Array.from(atob(plan.cells), (character) => character.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Floor(plan, new Int8Array(await new Response(stream).arrayBuffer()));
}

class Floor {
  constructor({ width, height, resolution, origin: [x, y, heading] }, cells) {
    Object.assign(this, { width, height, resolution, cells, origin: { x, y, heading } });
    this.paint();
    // The ends of each row's known cells, since plans are mostly blank and may be turned.
    this.outline = [];
    for (let row = 0; row < height; row++) {
      const line = cells.subarray(row * width, (row + 1) * width);
      for (const column of [line.findIndex(isKnown), line.findLastIndex(isKnown)]) {
        if (column >= 0) this.outline.push(from(this.origin, column * resolution, row * resolution));
      }
    }
  }

  paint() {
    const image = new ImageData(this.width, this.height);
    const [floor, wall] = ["floor", "wall"].map(opaque);
    const pixels = new Uint32Array(image.data.buffer);
    this.cells.forEach((cell, index) => {
      pixels[index] = cell === FREE ? floor : cell === OCCUPIED ? wall : 0;
    });
    this.image = document.createElement("canvas");
    Object.assign(this.image, { width: this.width, height: this.height });
    this.image.getContext("2d").putImageData(image, 0, 0);
  }

  isFree([x, y]) {
    const turned = { x: 0, y: 0, heading: -this.origin.heading };
    const [column, row] = from(turned, x - this.origin.x, y - this.origin.y).map((metres) =>
      Math.floor(metres / this.resolution),
    );
    return column >= 0 && column < this.width && this.cells[row * this.width + column] === FREE;
  }
}

function isKnown(cell) {
  return cell >= 0;
}

function opaque(name) {
  const channels = colour(name).match(/\w\w/g).map((hex) => parseInt(hex, 16));
  return new Uint32Array(Uint8Array.of(...channels, 255).buffer)[0];
}
