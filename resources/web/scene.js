// A 3D view. plotly draws its surfaces and lines. As in the app, the axes' text and the points are
// painted over them, so that a surface never cuts a marker in half. See export/web/scenes.py.

const FURTHEST = 3; // plotly's axes reach this far, where the scene's box reaches 1
const AROUND = { left: 68, right: 22, top: 14, bottom: 44 }; // pixels, for the axes' text
const RESTING = 200; // milliseconds
const FLOOR = [[-1, -1, -1], [1, -1, -1], [1, 1, -1], [-1, 1, -1]];
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const radians = (degrees) => (degrees * Math.PI) / 180;

let webGL;
function hasWebGL() {
  if (webGL === undefined) {
    const context = document.createElement("canvas").getContext("webgl");
    context?.getExtension("WEBGL_lose_context")?.loseContext();
    webGL = Boolean(context);
  }
  return webGL;
}

// The box of a scene as one camera sees it, without perspective.
class Projection {
  constructor(box, camera, first, isUpright, width, height) {
    this.half = box.weights[0].map((early, axis) => Math.max(early + box.weights[1][axis], 1e-3));
    const axesOf = (azimuth, elevation) => {
      const turn = isUpright ? 0 : radians(azimuth);
      const tilt = isUpright ? 0 : Math.atan(box.tilt * Math.tan(radians(elevation)));
      const [sin, cos] = [Math.sin(turn), Math.cos(turn)];
      return [
        [cos, sin, 0],
        [-sin * Math.sin(tilt), cos * Math.sin(tilt), Math.cos(tilt)],
        [sin * Math.cos(tilt), -cos * Math.cos(tilt), Math.sin(tilt)],
      ];
    };
    [this.right, this.up, this.toEye] = axesOf(camera.azimuth, camera.elevation);
    // The scale is that of the first camera, so that it stays the same while the box turns.
    const [across, down] = axesOf(first.azimuth, first.elevation).map((v) => dot(v.map(Math.abs), this.half));
    const widest = isUpright ? across : (across + Math.hypot(this.half[0], this.half[1])) / 2;
    const room = [width - AROUND.left - AROUND.right, height - AROUND.top - AROUND.bottom];
    this.scale = (camera.zoom * Math.max(10, Math.min(room[0] / widest, room[1] / down))) / 2;
    this.shift = [
      (AROUND.left - AROUND.right) / 2 + camera.pan[0] * height,
      (AROUND.top - AROUND.bottom) / 2 + camera.pan[1] * height,
    ];
    Object.assign(this, { width, height });
  }

  // From the unit cube to pixels, and nearness to the eye.
  of(place) {
    const inBox = place.map((value, axis) => value * this.half[axis]);
    return [
      this.width / 2 + this.shift[0] + this.scale * dot(inBox, this.right),
      this.height / 2 + this.shift[1] - this.scale * dot(inBox, this.up),
      dot(inBox, this.toEye),
    ];
  }

  // plotly shows two units of its space from the bottom of the picture to the top.
  get plotlyCamera() {
    const named = ([x, y, z]) => ({ x, y, z });
    const [across, down] = this.shift.map((pixels) => (2 * pixels) / this.height);
    const centre = this.right.map((value, axis) => down * this.up[axis] - across * value);
    const eye = centre.map((value, axis) => value + 40 * this.toEye[axis]);
    return { center: named(centre), eye: named(eye), up: named([0, 0, 1]), projection: { type: "orthographic" } };
  }

  get aspectRatio() {
    const [x, y, z] = this.half.map((half) => (4 * FURTHEST * half * this.scale) / this.height);
    return { x, y, z };
  }
}

class SceneView {
  // `camera` belongs to the pane, so it outlives this view and every change of a slider.
  constructor(box, store, camera, first) {
    Object.assign(this, { store, camera, first });
    this.plot = append(box, "div", "plot solid");
    this.overlay = new Overlay(box, this);
  }

  show({ scene }, box) {
    Object.assign(this, { scene, box });
    return this.draw();
  }

  project() {
    const [width, height] = [Math.max(this.plot.clientWidth, 80), Math.max(this.plot.clientHeight, 60)];
    return new Projection(this.box, this.camera, this.first, this.scene.upright, width, height);
  }

  async draw() {
    const seen = this.project();
    const axis = () => ({ visible: false, range: [-FURTHEST, FURTHEST], showspikes: false });
    const view = { camera: seen.plotlyCamera, aspectmode: "manual", aspectratio: seen.aspectRatio };
    const scene = { ...view, xaxis: axis(), yaxis: axis(), zaxis: axis(), dragmode: false, hovermode: false };
    const size = { width: seen.width, height: seen.height, margin: { l: 0, r: 0, t: 0, b: 0 } };
    const paper = themeColour("paper");
    const traces = tracesOf(this.scene, this.box, seen);
    this.resting = clearTimeout(this.resting);
    this.scale = seen.scale;
    this.overlay.paint(this.scene, this.box, seen);
    const layout = { scene: { ...scene, bgcolor: paper }, ...size, paper_bgcolor: paper, showlegend: false };
    await Plotly.react(this.plot, traces, layout, PLOTLY);
  }

  // While the camera moves, plotly keeps its geometry. The light follows when the camera rests.
  look() {
    const seen = this.project();
    const isZoomed = seen.scale !== this.scale;
    clearTimeout(this.resting);
    if (isZoomed) return this.draw();
    this.resting = setTimeout(() => this.draw(), RESTING);
    this.overlay.paint(this.scene, this.box, seen);
    return Plotly.relayout(this.plot, { "scene.camera": seen.plotlyCamera });
  }

  // A browser allows only about 16 WebGL contexts, and is slow to notice unused ones.
  close() {
    clearTimeout(this.resting);
    const context = this.plot.querySelector(".gl-container canvas")?.getContext("webgl");
    Plotly.purge(this.plot);
    context?.getExtension("WEBGL_lose_context")?.loseContext();
    this.plot.remove();
    this.overlay.canvas.remove();
  }
}
