"""A stage as an image, by OpenGL.

Drawing offscreen keeps the window an ordinary one: it can lose OpenGL, or move a view between
panes, without turning black. Places are projected by the lens that exports use, and painted in
their order, so the shaders only fill triangles. Only the solid surface needs the depth buffer.
"""

import ctypes
import math

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtGui import QImage, QOffscreenSurface, QOpenGLContext, QPainter
from PySide6.QtOpenGL import (
    QOpenGLBuffer,
    QOpenGLFramebufferObject,
    QOpenGLFramebufferObjectFormat,
    QOpenGLShader,
    QOpenGLShaderProgram,
    QOpenGLTexture,
)

from kvis.core.arrays import Array
from kvis.core.palette import Theme, rgb
from kvis.plots.camera import Projector
from kvis.plots.geometry import MARKER_SCALE, SceneGeometry, Strokes
from kvis.plots.markers import styles
from kvis.ui.views import painting, quads

_TRIANGLES, _UNSIGNED_INT, _FLOAT = 0x0004, 0x1405, 0x1406
_BLEND, _DEPTH_TEST, _ONE, _ONE_MINUS_SOURCE_ALPHA = 0x0BE2, 0x0B71, 1, 0x0303
_COLOUR_AND_DEPTH = 0x4100
_ATTRIBUTES = {"place": (0, 3), "colour": (3, 4), "extra": (7, 4)}  # first float, and how many

_VERTEX_SHADER = """
attribute vec3 place; attribute vec4 colour; attribute vec4 extra;
uniform vec2 size;
varying vec4 v_colour; varying vec4 v_extra;
void main() {
    gl_Position = vec4(2.0 * place.x / size.x - 1.0, 1.0 - 2.0 * place.y / size.y, place.z, 1.0);
    v_colour = vec4(colour.rgb * colour.a, colour.a);
    v_extra = extra;
}"""
_PLAIN_SHADER = """
varying mediump vec4 v_colour;
void main() { gl_FragColor = v_colour; }"""
_MARK_SHADER = """
uniform sampler2D atlas;
varying mediump vec4 v_colour; varying mediump vec4 v_extra;
void main() {
    mediump float cover = clamp(v_extra.w - abs(v_extra.z), 0.0, 1.0);
    gl_FragColor = v_colour * texture2D(atlas, v_extra.xy) * cover;
}"""


class Renderer:
    def __init__(self) -> None:
        self._context, self._surface = QOpenGLContext(), QOffscreenSurface()
        self._surface.create()
        self._targets: dict[tuple[int, int, int], QOpenGLFramebufferObject] = {}
        self._texture: QOpenGLTexture | None = None
        self.works = (
            self._context.create() and self._context.makeCurrent(self._surface) and self._prepare()
        )

    def _prepare(self) -> bool:
        # Software fills large areas much faster without the marks' texture.
        self._plain, self._marks = map(_program, (_PLAIN_SHADER, _MARK_SHADER))
        # Software draws inside these two. Through ctypes, the worker can go on meanwhile.
        find, number = self._context.getProcAddress, ctypes.c_uint
        self._finish = ctypes.CFUNCTYPE(None)(find(b"glFinish"))
        signature = ctypes.CFUNCTYPE(None, number, ctypes.c_int, number, ctypes.c_void_p)
        self._draw_elements = signature(find(b"glDrawElements"))
        self._vertices = QOpenGLBuffer(QOpenGLBuffer.Type.VertexBuffer)
        self._indices = QOpenGLBuffer(QOpenGLBuffer.Type.IndexBuffer)
        linked = self._plain.link() and self._marks.link()
        return linked and self._vertices.create() and self._indices.create()

    def close(self) -> None:
        if self.works:
            self.works = False
            self._context.makeCurrent(self._surface)
            self._targets.clear()
            if self._texture:
                self._texture.destroy()
            self._context.doneCurrent()

    def render(
        self,
        geometry: SceneGeometry,
        frame: Strokes,
        projector: Projector,
        theme: Theme,
        ratio: float,
        fine: bool,
    ) -> QImage:
        """A `fine` picture smooths the surface's outline too, which software does slowly."""
        self._context.makeCurrent(self._surface)
        width, height = (math.ceil(side * ratio) for side in projector.size)
        target = self._target(width, height, samples=4 if fine and geometry.surface else 0)
        self._begin(target, theme)
        gl, looks = self._context.functions(), styles(geometry.points)
        radius = geometry.points.radius * MARKER_SCALE
        cells, atlas = self._load_atlas(looks, radius, theme, ratio)
        screen = quads.Screen(projector, ratio)

        gl.glDisable(_DEPTH_TEST)
        if geometry.floor and projector.eye[2] > -geometry.half[2]:
            self._draw_mesh(*screen.mesh(geometry.floor))
        self._draw_quads(self._marks, screen.strokes(frame), screen.strokes(geometry.shadows))
        if geometry.surface:
            gl.glEnable(_DEPTH_TEST)
            self._draw_mesh(*screen.mesh(geometry.surface))
        gl.glDepthMask(False)
        far, plane, near = screen.in_order(
            geometry, cells, painting.sprite_side(radius, ratio), atlas
        )
        for program, pieces in (self._marks, far), (self._plain, plane), (self._marks, near):
            self._draw_quads(program, pieces)
        self._finish()
        image = target.toImage()
        image.setDevicePixelRatio(ratio)
        return image

    def _target(self, width: int, height: int, samples: int) -> QOpenGLFramebufferObject:
        key = width, height, samples
        if key not in self._targets:
            if len(self._targets) >= 4:
                self._targets.clear()
            form = QOpenGLFramebufferObjectFormat()
            form.setAttachment(QOpenGLFramebufferObject.Attachment.CombinedDepthStencil)
            form.setSamples(samples)
            self._targets[key] = QOpenGLFramebufferObject(QSize(width, height), form)
        return self._targets[key]

    def _begin(self, target: QOpenGLFramebufferObject, theme: Theme) -> None:
        gl = self._context.functions()
        target.bind()
        gl.glViewport(0, 0, target.width(), target.height())
        gl.glDepthMask(True)
        red, green, blue = rgb(theme.paper)
        gl.glClearColor(red, green, blue, 1)
        gl.glClear(_COLOUR_AND_DEPTH)
        gl.glEnable(_BLEND)
        gl.glBlendFunc(_ONE, _ONE_MINUS_SOURCE_ALPHA)
        self._vertices.bind()
        self._indices.bind()
        for program in self._plain, self._marks:
            program.bind()
            gl.glUniform2f(program.uniformLocation("size"), target.width(), target.height())
        for location, (first, count) in enumerate(_ATTRIBUTES.values()):
            program.enableAttributeArray(location)
            program.setAttributeBuffer(location, _FLOAT, 4 * first, count, 4 * quads.FLOATS)

    def _load_atlas(
        self, looks: Array, radius: float, theme: Theme, ratio: float
    ) -> tuple[Array, int]:
        """The corner of each point's sprite, and the atlas's side. Its first cell is white."""
        kinds, kind_of = np.unique(looks, return_inverse=True)
        side, across = painting.sprite_side(radius, ratio), math.isqrt(len(kinds)) + 1
        corners = np.column_stack(np.divmod(np.arange(len(kinds)) + 1, across)) * side
        atlas = painting.canvas(across * side, across * side, 1)
        with QPainter(atlas) as painter:
            painter.fillRect(0, 0, side, side, "white")
            for style, (x, y) in zip(kinds.tolist(), corners.tolist(), strict=True):
                painter.drawImage(x, y, painting.sprite(style, radius, theme, ratio))
        atlas.reinterpretAsFormat(QImage.Format.Format_ARGB32)  # so that it stays premultiplied
        if self._texture:
            self._texture.destroy()
        self._texture = QOpenGLTexture(atlas, QOpenGLTexture.MipMapGeneration.DontGenerateMipMaps)
        self._texture.setMinMagFilters(QOpenGLTexture.Filter.Nearest, QOpenGLTexture.Filter.Nearest)
        self._texture.setWrapMode(QOpenGLTexture.WrapMode.ClampToEdge)
        self._texture.bind()
        return corners[kind_of], across * side

    def _draw_mesh(self, vertices: Array, indices: Array) -> None:
        gl = self._context.functions()
        gl.glDisable(_BLEND)
        self._draw(self._plain, vertices, indices)
        gl.glEnable(_BLEND)
        gl.glFlush()  # software fills it on other threads while the next pieces are made

    def _draw_quads(self, program: QOpenGLShaderProgram, *batches: Array) -> None:
        for corners in filter(len, batches):
            firsts = np.arange(0, 4 * len(corners), 4, dtype=np.uint32)
            self._draw(program, corners, firsts[:, None] + quads.TRIANGLES)

    def _draw(self, program: QOpenGLShaderProgram, vertices: Array, indices: Array) -> None:
        program.bind()
        for buffer, values in (self._vertices, vertices), (self._indices, indices):
            buffer.allocate(values.tobytes(), values.nbytes)
        self._draw_elements(_TRIANGLES, indices.size, _UNSIGNED_INT, None)


def _program(fragment_shader: str) -> QOpenGLShaderProgram:
    program = QOpenGLShaderProgram()
    program.addShaderFromSourceCode(QOpenGLShader.ShaderTypeBit.Vertex, _VERTEX_SHADER)
    program.addShaderFromSourceCode(QOpenGLShader.ShaderTypeBit.Fragment, fragment_shader)
    for location, name in enumerate(_ATTRIBUTES):
        program.bindAttributeLocation(name, location)
    return program
