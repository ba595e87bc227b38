// A scene's surfaces and lines as plotly's traces, at one position of the lift.

const [PLANE, CUT] = [1, 2]; // phases of the lift, as in kvis/plots/lifting.py
const UNLIT = { ambient: 1, diffuse: 0, specular: 0, fresnel: 0 };
const LIGHT = [-0.36, 0.66, 0.66]; // right, up and towards the eye, as in kvis/plots/geometry.py
const STROKE_LEAD = 0.04; // towards the eye, or the surface that a line lies on would hide half of it

// The x, y and z of a mark in the unit cube, between two stops of the lift.
function blended(stops, box) {
  const [early, late] = [box.leg, box.leg + 1].map((leg) => stops[Math.min(leg, stops.length - 1)]);
  const count = early.length / 3;
  return [0, 1, 2].map((axis) => {
    const share = box.weights[1][axis] / (box.weights[0][axis] + box.weights[1][axis]) || 0;
    const from = axis * count;
    return early.subarray(from, from + count).map((value, i) => value + share * (late[from + i] - value));
  });
}

const cssColour = (shares, opacity = 1) => `rgba(${shares.map((share) => Math.round(255 * share))},${opacity.toFixed(3)})`;
const mixed = (from, to, share) => from.map((value, i) => value + share * (to[i] - value));
const colourAt = (bytes, node) => [bytes[3 * node] / 255, bytes[3 * node + 1] / 255, bytes[3 * node + 2] / 255];

// The colour of each node, by the formula of `lit` in kvis/export/scene.py.
function litColours(mesh, [x, y, z], box, seen) {
  const { columns, colours, plain, normals } = mesh;
  const viewed = Array.from(x, (_, node) => {
    const place = [x[node] * seen.half[0], y[node] * seen.half[1], z[node] * seen.half[2]];
    return [dot(place, seen.right), dot(place, seen.up), dot(place, seen.toEye)];
  });
  const between = (from, to) => viewed[to].map((value, axis) => value - viewed[from][axis] || 0);
  const ofGrid = (node) => {
    const u = between(node - (node % columns > 0), node + ((node + 1) % columns > 0));
    const v = between(node - columns * (node >= columns), node + columns * (node + columns < x.length));
    return [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]];
  };
  const given = (node) => {
    const inBox = seen.half.map((half, axis) => normals[axis * x.length + node] / half);
    return [seen.right, seen.up, seen.toEye].map((way) => dot(inBox, way));
  };
  return viewed.map((place, node) => {
    const normal = normals ? given(node) : ofGrid(node);
    const length = Math.hypot(...normal) || 1;
    const light = Math.abs(dot(normal, LIGHT)) / length;
    const own = plain ? mixed(plain, colourAt(colours, node), box.phases[CUT]) : colourAt(colours, node);
    const shaded = own.map((share) => share ** (1.9 - 1.05 * light) * (0.84 + 0.16 * light));
    const thickness = (1 + 0.45 * clamp(place[2] || 0, -1, 1)) / (0.22 + (0.78 * Math.abs(normal[2])) / length);
    return cssColour(mixed(shaded, [1, 1, 1], 0.22 * light ** 24), 1 - (1 - mesh.opacity) ** thickness);
  });
}

// An isosurface has its own triangles. A grid has two in each cell whose corners all have a place.
function meshTrace([x, y, z], { columns, triangles }, vertexcolor) {
  const count = triangles ? triangles.length / 3 : 0;
  const [i, j, k] = [0, 1, 2].map((corner) => Array.from({ length: count }, (_, n) => triangles[corner * count + n]));
  const isKnown = (node) => !Number.isNaN(x[node] + y[node] + z[node]);
  for (let a = 0; a < x.length - columns; a++) {
    const [b, c, d] = [a + 1, a + columns, a + columns + 1];
    if (b % columns && [a, b, c, d].every(isKnown)) i.push(a, a), j.push(b, d), k.push(d, c);
  }
  const known = (values) => values.map((value) => value || 0);
  return { type: "mesh3d", x: known(x), y: known(y), z: known(z), i, j, k, vertexcolor, lighting: UNLIT };
}

// Without perspective, a step towards the eye leaves a line where it is in the picture.
function lineTrace(places, color, width, opacity, seen) {
  const way = seen.toEye.map((value, axis) => value / seen.half[axis]);
  const lead = way.map((value) => value * Math.min(STROKE_LEAD, 1 / Math.max(...way.map(Math.abs))));
  const [x, y, z] = places.map((values, axis) => values.map((value) => value + lead[axis]));
  return { type: "scatter3d", mode: "lines", x, y, z, opacity, line: { color, width: 2 * width } };
}

function floorTraces(box, seen) {
  const ends = [];
  for (const [at] of box.axes[0]?.ticks ?? []) ends.push([at, -1, -1], [at, 1, -1], [NaN, NaN, NaN]);
  for (const [at] of box.axes[1]?.ticks ?? []) ends.push([-1, at, -1], [1, at, -1], [NaN, NaN, NaN]);
  const trace = (places, opacity) => {
    const columns = [0, 1, 2].map((axis) => places.map((place) => place[axis]));
    return lineTrace(columns, themeColour("muted"), 1, opacity, seen);
  };
  return [trace(ends, 0.16), trace([...FLOOR, FLOOR[0]], 0.45)];
}

function planeTrace(plane, box) {
  const [x, y, z] = blended([plane.places], box);
  const j = Array.from({ length: x.length - 2 }, (_, corner) => corner + 1);
  const fan = { i: j.map(() => 0), j, k: j.map((corner) => corner + 1) };
  const look = { color: plane.colour, opacity: plane.opacity * box.opacities[PLANE], lighting: UNLIT };
  return { type: "mesh3d", x, y, z: z.map((height) => height + plane.drop * (1 - box.phases[PLANE])), ...fan, ...look };
}

function tracesOf({ mesh, plane, strokes, hasFloor }, box, seen) {
  const traces = hasFloor ? floorTraces(box, seen) : [];
  if (mesh) {
    const [x, y, z] = blended(mesh.stops, box);
    if (mesh.floor && seen.toEye[2] > 0) {
      mesh.floorColours ??= Array.from(x, (_, node) => cssColour(colourAt(mesh.floor, node)));
      traces.push(meshTrace([x, y, z.map(() => -1)], mesh, mesh.floorColours));
    }
    traces.push(meshTrace([x, y, z], mesh, litColours(mesh, [x, y, z], box, seen)));
  }
  if (plane && box.phases[PLANE]) traces.push(planeTrace(plane, box));
  for (const { stops, drops, colour, plain, width, opacity, phase } of strokes) {
    if (!box.phases[phase]) continue;
    const [x, y, z] = blended(stops, box);
    const heights = z.map((height, node) => height + drops[node] * (1 - box.phases[phase]));
    const shown = cssColour(plain ? mixed(plain, colour, box.phases[CUT]) : colour);
    traces.push(lineTrace([x, y, heights], shown, width, opacity * box.opacities[phase], seen));
  }
  return traces.map((trace) => ({ ...trace, hoverinfo: "skip" }));
}
