"""The vertex and fragment shader of each visual, in GLSL 1.20.

An attribute that ends in 0 or 1 holds its value at the stop before or after the lift's position.
Colours leave a shader multiplied by their opacity. export/scene.py has the same lighting and
fading in numpy, with the reasons for them.
"""

from kvis.plots.axes import EDGE_OPACITY, GRID_OPACITY
from kvis.plots.camera import FADING
from kvis.plots.geometry import LIGHT, PLAIN_COLOUR, STROKE_LEAD

_COMMON = """
uniform mat4 projection;  // from the box to clip space
uniform vec3 weight0;
uniform vec3 weight1;
uniform vec3 eye;
uniform vec4 plane;  // its unit normal, which points to the eye's side, and its offset
uniform vec3 screen;  // width and height in device pixels, and how many make a logical pixel
uniform float arrival;  // the plane's opacity
uniform vec4 phases;  // 1, and then how far the plane, the cut and the shadow have come
vec3 blend(vec3 first, vec3 second) { return first * weight0 + second * weight1; }
vec4 project(vec3 place) { return projection * vec4(place, 1.0); }
float height(vec3 place) { return dot(place, plane.xyz) - plane.w; }
"""
_FILL = "varying vec4 v_colour; void main() { gl_FragColor = v_colour; }"

_FLOOR = """
attribute vec3 place;
varying vec2 v_spot;
void main() { v_spot = place.xy; gl_Position = project(blend(place, place)); }"""
_FLOOR_FRAGMENT = f"""
uniform sampler2D field;
uniform vec4 field_map;  // scale and shift from the cube to the texture
uniform float field_opacity;
uniform vec4 grid;  // the first line and the step, for x and for y
uniform vec4 ink;  // the lines' colour, and their width
varying vec2 v_spot;
void main() {{
    vec2 pixel = sqrt(dFdx(v_spot) * dFdx(v_spot) + dFdy(v_spot) * dFdy(v_spot));
    vec2 to_line = abs(fract((v_spot - grid.xz) / grid.yw + 0.5) - 0.5) * grid.yw / pixel;
    vec2 to_edge = (1.0 - abs(v_spot)) / pixel;
    float edge = min(to_edge.x, to_edge.y), inside = clamp(edge + 0.5, 0.0, 1.0);
    vec2 cover = clamp(0.5 * ink.a + 0.5 - vec2(min(to_line.x, to_line.y), abs(edge)), 0.0, 1.0);
    vec3 tint = texture2D(field, v_spot * field_map.xy + field_map.zw).rgb;
    float line = max({GRID_OPACITY} * cover.x * inside, {EDGE_OPACITY} * cover.y);
    gl_FragColor = mix(vec4(tint, 1.0) * field_opacity * inside, vec4(ink.rgb, 1.0), line);
}}"""

_MESH = f"""
attribute vec3 place0; attribute vec3 place1;
attribute vec3 across0; attribute vec3 across1;  // the tangents
attribute vec3 along0; attribute vec3 along1;
attribute vec3 colour;
uniform float opacity;
uniform float waits;  // 1 if it is plain until the plane has cut
uniform mat3 camera;
uniform float side;  // 1 or -1 draws only that side of the plane; 0 draws all
varying vec4 v_colour;
void main() {{
    vec3 place = blend(place0, place1);
    vec3 normal = camera * cross(blend(across0, across1), blend(along0, along1));
    normal /= max(length(normal), 1e-12);
    float light = abs(dot(normal, vec3{tuple(LIGHT.tolist())}));
    vec3 own = mix(colour, vec3{tuple(PLAIN_COLOUR.tolist())}, waits * (1.0 - phases.z));
    vec3 lit = pow(own, vec3(1.9 - 1.05 * light)) * (0.84 + 0.16 * light);
    lit += 0.22 * pow(light, 24.0) * (1.0 - lit);
    float nearness = clamp((camera * place).z, -1.0, 1.0);
    float thickness = (1.0 + 0.45 * nearness) / (0.22 + 0.78 * abs(normal.z));
    v_colour = vec4(lit, 1.0) * (1.0 - pow(1.0 - opacity, thickness));
    gl_Position = project(place);
    // OpenGL clips where z < -w. A translucent mesh needs no depth, so that cuts it at the plane.
    if (side != 0.0) gl_Position.z = 0.1 * side * height(place) - gl_Position.w;
}}"""

_PLANE = """
attribute vec3 place;
uniform vec4 colour;
uniform float rise;
varying vec4 v_colour;
void main() {
    v_colour = vec4(colour.rgb, 1.0) * colour.a * arrival;
    gl_Position = project((place + vec3(0.0, 0.0, rise)) * (weight0 + weight1));
}"""

_STROKES = f"""
attribute vec3 here0; attribute vec3 here1;  // this end of the stroke
attribute vec3 there0; attribute vec3 there1;  // its other end
attribute vec4 colour;
attribute vec4 style;  // the width, its phase, its side, and which end this is
attribute vec3 entry;  // how far this end and the other come down, and whether its colour waits
uniform vec3 plain;
uniform float veil;  // how much the furthest strokes fade, as if seen through the sheet
varying vec4 v_colour;
varying vec2 v_edge;  // pixels from the stroke's middle, and where it has faded out
void main() {{
    float share = dot(phases, vec4(equal(vec4(style.y), vec4(0.0, 1.0, 2.0, 3.0))));
    vec3 up = vec3(0.0, 0.0, (1.0 - share) * (weight0.z + weight1.z));
    vec3 place = blend(here0, here1) + entry.x * up;
    vec4 here = project(place), there = project(blend(there0, there1) + entry.y * up);
    vec4 nearer = project(place + {STROKE_LEAD} * normalize(eye));
    vec2 along = (there.xy / there.w - here.xy / here.w) * screen.xy * style.w;
    vec2 across = vec2(-along.y, along.x) / max(length(along), 1e-6);
    v_edge = (0.5 * style.x * screen.z + 0.5) * vec2(style.z, 1.0);
    v_colour = vec4(mix(colour.rgb, plain, entry.z * (1.0 - phases.z)), 1.0);
    v_colour *= colour.a * min(1.0, {FADING} * share);
    v_colour *= 1.0 - veil * smoothstep(0.97, 1.05, here.w);
    vec2 spot = here.xy / here.w + 2.0 * across * v_edge.x / screen.xy;
    gl_Position = vec4(spot, nearer.z / nearer.w, 1.0);
}}"""
_STROKES_FRAGMENT = """
varying vec4 v_colour;
varying vec2 v_edge;
void main() { gl_FragColor = v_colour * clamp(v_edge.y - abs(v_edge.x), 0.0, 1.0); }"""

_MARKERS = """
attribute vec3 place0; attribute vec3 place1;
attribute vec4 sprite;  // its middle and side in the atlas, and whether it is behind the others
attribute vec3 early;  // the sprite until the plane has cut
uniform float atlas_side;
uniform float plane_opacity;
uniform float enlarged;  // 2 in the image of twice the screen's size
uniform sampler2D field;  // its alpha is the height of the solid surface, if there is one
uniform vec4 field_map;
varying vec4 v_sprite;
void main() {
    vec3 place = blend(place0, place1), box = weight0 + weight1;
    float below = max(-height(place), 0.0), over = 0.0, under = 0.0;
    vec3 crossing = mix(place, eye, below / (below + height(eye) + 1e-9));
    bool is_behind = below > 1e-4 && all(lessThanEqual(abs(crossing), box));
    for (int n = 0; n <= 24 && field_map.x > 0.0; n++) {
        vec3 spot = mix(place, eye, float(n) * 0.3 / 24.0) / box;
        float ground = texture2DLod(field, spot.xy * field_map.xy + field_map.zw, 0.0).a;
        float gap = max(abs(spot.x), abs(spot.y)) < 1.0 ? spot.z - (2.0 * ground - 1.0) : 0.0;
        over = max(over, gap);
        under = max(under, -gap);
    }
    float opacity = 1.0 - 0.72 * clamp((min(over, under) - 0.02) / 0.04, 0.0, 1.0);
    opacity *= 1.0 - float(is_behind) * plane_opacity * arrival;
    vec3 cell = phases.z > 0.0 ? sprite.xyz : early;
    v_sprite = vec4(cell / atlas_side, opacity);
    vec4 seen = project(place);
    vec2 pixel = floor((0.5 + 0.5 * seen.xy / seen.w) * screen.xy) + 0.5;  // keeps it sharp
    gl_Position = vec4(2.0 * pixel / screen.xy - 1.0, mix(seen.z / seen.w, 0.99, sprite.w), 1.0);
    gl_PointSize = cell.z * enlarged;
}"""
_MARKERS_FRAGMENT = """
uniform sampler2D atlas;
varying vec4 v_sprite;
void main() {
    vec4 colour = texture2D(atlas, v_sprite.xy + (gl_PointCoord - 0.5) * v_sprite.z);
    if (colour.a < 0.1) discard;  // or its empty corners would hide the markers behind
    gl_FragColor = colour * v_sprite.w;
}"""

_COPY = """
attribute vec3 place;
varying vec2 v_spot;
void main() { v_spot = 0.5 + 0.5 * place.xy; gl_Position = vec4(place.xy, 0.0, 1.0); }"""
_COPY_FRAGMENT = """
uniform sampler2D image;
varying vec2 v_spot;
void main() { gl_FragColor = texture2D(image, v_spot); }"""

_OVERLAY = """
attribute vec2 pixel;  // from the top left
uniform vec4 sizes;  // of the window and of the image
varying vec2 v_spot;
void main() {
    v_spot = pixel / sizes.zw;
    gl_Position = vec4((2.0 * pixel / sizes.xy - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
}"""

_RINGS = """
attribute vec4 ring;  // x and y from the top left, radius and line width, in device pixels
uniform vec2 size;
varying vec3 v_ring;  // radius, half the line's width, and the side of the square that holds it
void main() {
    v_ring = vec3(ring.z, 0.5 * ring.w, 2.0 * ring.z + ring.w + 2.0);
    gl_Position = vec4((2.0 * ring.xy / size - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
    gl_PointSize = v_ring.z;
}"""
_RINGS_FRAGMENT = """
uniform vec3 colour;
varying vec3 v_ring;
void main() {
    float to_line = abs(length(gl_PointCoord - 0.5) * v_ring.z - v_ring.x);
    gl_FragColor = vec4(colour, 1.0) * clamp(v_ring.y + 0.5 - to_line, 0.0, 1.0);
}"""

FLOOR = _COMMON + _FLOOR, _FLOOR_FRAGMENT
MESH = _COMMON + _MESH, _FILL
PLANE = _COMMON + _PLANE, _FILL
STROKES = _COMMON + _STROKES, _STROKES_FRAGMENT
MARKERS = _COMMON + _MARKERS, _MARKERS_FRAGMENT
COPY = _COPY, _COPY_FRAGMENT
RINGS = _RINGS, _RINGS_FRAGMENT
OVERLAY = _OVERLAY, _COPY_FRAGMENT.replace("v_spot);", "v_spot).bgra;")  # QImage's byte order
