// The canvas over a 3D view: it paints the axes and the points, and takes the mouse and the keys.

const TURNING_KEYS = { ArrowLeft: [10, 0], ArrowRight: [-10, 0], ArrowUp: [0, -10], ArrowDown: [0, 10] };
const ZOOMING_KEYS = { "+": 1.25, "=": 1.25, "-": 0.8 };
const THROUGH_A_LAYER = 0.68; // how much of a point shows behind one layer of an isosurface

class Overlay {
  constructor(box, view) {
    this.view = view;
    this.pointers = new Map();
    const canvas = (this.canvas = append(box, "canvas", "overlay"));
    canvas.tabIndex = 0;
    canvas.setAttribute("role", "img");
    canvas.setAttribute("aria-label", "A 3D view. Drag to turn it, or hold Shift and use the arrow keys.");
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, event);
      this.describe(event);
    });
    canvas.addEventListener("pointermove", (event) => this.follow(event));
    for (const name of ["pointerup", "pointercancel"]) {
      canvas.addEventListener(name, (event) => this.pointers.delete(event.pointerId));
    }
    canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hideTip());
    canvas.addEventListener("wheel", (event) => this.scroll(event), { passive: false });
    canvas.addEventListener("dblclick", () => this.reset());
    canvas.addEventListener("keydown", (event) => this.press(event));
  }

  turn(azimuth, elevation) {
    const { camera } = this.view;
    camera.azimuth += azimuth;
    camera.elevation = clamp(camera.elevation + elevation, -60, 89);
    this.moved();
  }

  zoom(factor) {
    this.view.camera.zoom = clamp(this.view.camera.zoom * factor, 0.4, 12);
    this.moved();
  }

  reset() {
    Object.assign(this.view.camera, structuredClone(this.view.first));
    this.moved();
  }

  // The mouse may move many times for each picture that the screen shows.
  moved() {
    hideTip();
    this.waiting ||= requestAnimationFrame(() => {
      this.waiting = 0;
      if (this.canvas.isConnected) this.view.look();
    });
  }

  scroll(event) {
    event.preventDefault();
    this.zoom(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -200, 200) / 600));
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.shiftKey && TURNING_KEYS[event.key]) this.turn(...TURNING_KEYS[event.key]);
    else if (ZOOMING_KEYS[event.key]) this.zoom(ZOOMING_KEYS[event.key]);
    else return;
    event.preventDefault();
  }

  // One pointer turns the view, or with Shift moves it. Two fingers zoom.
  follow(event) {
    const last = this.pointers.get(event.pointerId);
    if (!last) return this.describe(event);
    const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
    const other = [...this.pointers.values()].find((pointer) => pointer !== last);
    const apart = (pointer) => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY);
    this.pointers.set(event.pointerId, event);
    if (other) return this.zoom(apart(event) / apart(last) || 1);
    if (!event.shiftKey) return this.turn(-0.4 * right, 0.4 * down);
    const { camera } = this.view;
    camera.pan = [right, down].map((pixels, axis) => camera.pan[axis] + pixels / this.canvas.clientHeight);
    this.moved();
  }

  describe({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const distances = this.spots.map(([x, y]) => Math.hypot(left + x - clientX, top + y - clientY) || 0);
    const at = this.order.reduce((best, row) => (distances[row] <= distances[best] ? row : best), this.order[0]);
    if (!(distances[at] < 14)) return hideTip();
    const { tips, axes, where, images } = this.view.scene.points;
    const [row, verdict] = tips.map((texts) => texts[at]);
    const image = at in images && this.view.store.read(images[at]);
    showTip([row, `(${axes}) = (${where[at]})`, verdict], left + this.spots[at][0], top + this.spots[at][1], image);
  }

  paint(scene, box, seen) {
    const [pen, ratio] = [this.canvas.getContext("2d"), devicePixelRatio];
    Object.assign(this.canvas, { width: Math.round(seen.width * ratio), height: Math.round(seen.height * ratio) });
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
    pen.scale(ratio, ratio);
    const taken = [];
    box.axes.forEach((axis, index) => axis && this.paintAxis(pen, axis, index, seen, taken));
    const [xs, ys, zs] = blended(scene.points.stops, box);
    const places = Array.from(xs, (x, row) => [x, ys[row], zs[row]]);
    this.spots = places.map((place) => seen.of(place));
    const rows = [...places.keys()].filter((row) => !Number.isNaN(this.spots[row][2]));
    this.order = rows.sort((a, b) => this.spots[a][2] - this.spots[b][2]);
    const layers = scene.mesh?.triangles && layersOver(this.spots, scene.mesh, seen);
    const shareOf = (row) => (layers ? THROUGH_A_LAYER ** layers[row] : visibility(scene, box, seen, places[row]));
    this.paintPoints(pen, scene.points.looks[box.stage], scene.points.lit, shareOf);
    this.paintPhotos(pen, scene.points, clamp(seen.scale / 9, 16, 44));
  }

  // On the edge of the box that is lowest in the picture, or for the height, leftmost.
  paintAxis(pen, { name, ticks }, index, seen, taken) {
    const corner = FLOOR.reduce((best, one) => (seen.of(one)[0] < seen.of(best)[0] - 0.01 ? one : best));
    const side = (axis) => (seen.toEye[axis] * (seen.toEye[2] < 0 ? -1 : 1) > 0 ? 1 : -1);
    const start = index === 2 ? corner : [side(0), side(1), -1];
    const spot = (at) => seen.of(start.map((value, axis) => (axis === index ? at : value)));
    const [[x0, y0], [x1, y1], [x, y], middle] = [spot(-1), spot(1), spot(0), seen.of([0, 0, -1])];
    const length = Math.hypot(x1 - x0, y1 - y0);
    if (length < 30) return; // seen end on
    let out = [(y0 - y1) / length, (x1 - x0) / length];
    if (out[0] * (x - middle[0]) + out[1] * (y - middle[1]) < -0.01) out = out.map((value) => -value);
    const family = getComputedStyle(this.canvas).fontFamily;
    Object.assign(pen, { font: `11px ${family}`, fillStyle: themeColour("muted"), strokeStyle: themeColour("muted") });
    const line = new Path2D(`M${x0} ${y0}L${x1} ${y1}`);
    const widest = Math.max(0, ...ticks.map(([, text]) => pen.measureText(text).width));
    const needed = Math.min((widest + 6) / Math.abs(out[1]), 14 / Math.abs(out[0]));
    const every = Math.ceil(needed / (ticks[1] ? ((ticks[1][0] - ticks[0][0]) * length) / 2 : length));
    ticks.forEach(([at, text], count) => {
      const [[tickX, tickY], width] = [spot(at), pen.measureText(text).width];
      const away = 6 + (Math.abs(out[0]) * width + Math.abs(out[1]) * 11) / 2;
      const label = { x: tickX + out[0] * away, y: tickY + out[1] * away, width };
      const collides = (other) => Math.abs(other.y - label.y) < 12 && Math.abs(other.x - label.x) < (other.width + width) / 2 + 4;
      line.addPath(new Path2D(`M${tickX} ${tickY}l${3 * out[0]} ${3 * out[1]}`));
      if (count % every || taken.some(collides)) return;
      taken.push(label);
      pen.fillText(text, label.x, label.y);
    });
    pen.save();
    Object.assign(pen, { globalAlpha: 0.7 }).stroke(line);
    const away = Math.abs(out[0]) * widest + Math.abs(out[1]) * 11 + 18;
    Object.assign(pen, { font: `13px ${family}`, fillStyle: themeColour("ink"), globalAlpha: 1 });
    const [nameX, nameY] = [x + out[0] * away, y + out[1] * away];
    const isZoomed = this.view.camera.zoom > 1;
    pen.translate(...(isZoomed ? [nameX, nameY] : [clamp(nameX, 9, seen.width - 9), Math.min(nameY, seen.height - 9)]));
    if (name.length > 2) pen.rotate(index === 2 ? -Math.PI / 2 : Math.atan((y1 - y0) / (x1 - x0)));
    pen.fillText(name, 0, 0, Math.max(length, 140));
    pen.restore();
  }

  paintPoints(pen, looks, lit, shareOf) {
    looks.paths ??= looks.markers.map((parts) => parts.map(({ path }) => new Path2D(path)));
    const [ratio, accent] = [devicePixelRatio, themeColour("accent")];
    pen.save();
    for (const row of lit) {
      const halo = new Path2D();
      halo.arc(...this.spots[row].slice(0, 2), 12, 0, 2 * Math.PI);
      Object.assign(pen, { fillStyle: accent, strokeStyle: accent, lineWidth: 2, globalAlpha: 0.22 }).fill(halo);
      Object.assign(pen, { globalAlpha: 1 }).stroke(halo);
    }
    for (const row of this.order) {
      const [[x, y], kind] = [this.spots[row], looks.which[row]];
      pen.setTransform(ratio / looks.fine, 0, 0, ratio / looks.fine, x * ratio, y * ratio);
      pen.globalAlpha = shareOf(row);
      looks.markers[kind].forEach(({ fill, edge, width }, part) => {
        if (fill !== "none") Object.assign(pen, { fillStyle: fill }).fill(looks.paths[kind][part]);
        Object.assign(pen, { strokeStyle: edge, lineWidth: width }).stroke(looks.paths[kind][part]);
      });
    }
    pen.restore();
  }

  // An image that would cover an earlier one stays a marker.
  paintPhotos(pen, { photos }, side) {
    const shown = [];
    pen.globalAlpha = 1;
    for (const photo of photos) {
      photo.element ??= Object.assign(new Image(), { src: photo.image, onload: () => this.moved() });
      const [x, y] = this.spots[photo.at];
      const isClear = shown.every(([a, b]) => Math.max(Math.abs(a - x), Math.abs(b - y)) > side + 3);
      if (!(isClear && photo.element.complete)) continue;
      shown.push([x, y]);
      pen.fillStyle = photo.edge;
      pen.fillRect(x - side / 2 - 1.5, y - side / 2 - 1.5, side + 3, side + 3);
      pen.drawImage(photo.element, x - side / 2, y - side / 2, side, side);
    }
  }
}

// How many of an isosurface's triangles lie between the eye and each of these projected points.
function layersOver(spots, { stops: [nodes], triangles }, seen) {
  const [count, faces] = [nodes.length / 3, triangles.length / 3];
  const corners = Array.from({ length: count }, (_, n) => seen.of([nodes[n], nodes[count + n], nodes[2 * count + n]]));
  const [layers, columns] = [spots.map(() => 0), new Map()]; // the points in each column of pixels
  spots.forEach(([x], row) => columns.get(Math.floor(x))?.push(row) ?? columns.set(Math.floor(x), [row]));
  for (let face = 0; face < faces; face++) {
    const [a, b, c] = [0, 1, 2].map((corner) => corners[triangles[corner * faces + face]]);
    for (let x = Math.floor(Math.min(a[0], b[0], c[0])); x <= Math.max(a[0], b[0], c[0]); x++) {
      for (const row of columns.get(x) ?? []) {
        const p = spots[row];
        const side = (s, t) => (t[0] - s[0]) * (p[1] - s[1]) - (t[1] - s[1]) * (p[0] - s[0]) > 0;
        const isCovered = side(a, b) === side(b, c) && side(b, c) === side(c, a);
        if (isCovered && a[2] + b[2] + c[2] > 3 * p[2]) layers[row]++;
      }
    }
  }
  return layers;
}

// A point behind the plane or a solid surface is faint, as in kvis/plots/geometry.py.
function visibility({ plane, mesh }, box, seen, place) {
  const way = seen.toEye.map((value, axis) => value / seen.half[axis]);
  const along = (distance) => place.map((value, axis) => value + distance * way[axis]);
  let share = 1;
  if (plane) {
    const offset = plane.equation[3] + plane.equation[2] * plane.drop * (1 - box.phases[PLANE]);
    const distance = (offset - dot(plane.equation, place)) / dot(plane.equation, way);
    if (distance > 1e-3 && along(distance).every((value) => Math.abs(value) <= 1)) share -= plane.opacity * box.opacities[PLANE];
  }
  if (mesh?.opacity !== 1) return share;
  const [nodes, { columns }] = [mesh.stops[0], mesh];
  const count = nodes.length / 3;
  let under = 0;
  for (let distance = 0.08; distance < 2.8; distance += 0.08) {
    const [x, y, z] = along(distance);
    const column = Math.round(((x - nodes[0]) / (nodes[count - 1] - nodes[0])) * (columns - 1));
    const row = Math.round(((y - nodes[count]) / (nodes[2 * count - 1] - nodes[count])) * (count / columns - 1));
    if (column < 0 || column >= columns || row < 0 || row >= count / columns) break;
    under = Math.max(under, (nodes[2 * count + row * columns + column] - z) * (way[2] < 0 ? -1 : 1));
  }
  return share * (1 - 0.72 * clamp((under - 0.03) / 0.04, 0, 1));
}
