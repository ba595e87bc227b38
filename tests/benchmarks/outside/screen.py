"""A virtual screen whose pixels are read from Xvfb's file, with a real pointer and keyboard."""

import ctypes
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

WIDTH, HEIGHT = 1440, 900
ROW_STEP, COLUMN_STEP = 16, 4  # between the pixels that are compared


class Screen:
    def __init__(self, name, file):
        self.name = name
        # The file is an XWD image: a header, a table of 12 bytes a colour, then BGRX pixels.
        with file.open("rb") as opened:
            header = struct.unpack(">25I", opened.read(100))
        offset = header[0] + 12 * header[19]
        self.pixels = np.asarray(np.memmap(file, np.uint32, "r", offset, WIDTH * HEIGHT))
        self._x, self._xtest = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
        self._x.XOpenDisplay.restype = ctypes.c_void_p
        self._x.XKeysymToKeycode.restype = ctypes.c_ubyte
        self._display = ctypes.c_void_p(self._x.XOpenDisplay(name.encode()))
        assert self._display, f"cannot reach the display {name}"

    def close(self):
        self._x.XCloseDisplay(self._display)

    def _send(self, event, *arguments):
        event(self._display, *arguments, ctypes.c_ulong(0))  # with no delay
        self._x.XFlush(self._display)

    def move(self, at):
        self._send(self._xtest.XTestFakeMotionEvent, 0, round(at[0]), round(at[1]))

    def press(self, at):
        self.move(at)
        self._send(self._xtest.XTestFakeButtonEvent, 1, True)

    def release(self):
        self._send(self._xtest.XTestFakeButtonEvent, 1, False)

    def keys(self, chord):
        """A chord is X's names of keys, such as "Control_L+q"."""
        symbols = [self._x.XStringToKeysym(name.encode()) for name in chord.split("+")]
        codes = [self._x.XKeysymToKeycode(self._display, ctypes.c_ulong(s)) for s in symbols]
        for code in codes:
            self._send(self._xtest.XTestFakeKeyEvent, code, True)
        for code in reversed(codes):
            self._send(self._xtest.XTestFakeKeyEvent, code, False)

    def save(self, path, marked=()):
        """`marked` are the indices of pixels to paint green."""
        pixels = self.pixels.copy()
        pixels[np.asarray(marked, int)] = 0x00A000
        Image.frombytes("RGB", (WIDTH, HEIGHT), pixels.tobytes(), "raw", "BGRX").save(path)


@contextmanager
def virtual_screen():
    with TemporaryDirectory() as folder:
        command = ["Xvfb", "-displayfd", "1", "-nocursor", "-fbdir", folder]
        command += ["-screen", "0", f"{WIDTH}x{HEIGHT}x24"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                screen = Screen(f":{int(server.stdout.readline())}", Path(folder, "Xvfb_screen0"))
                try:
                    yield screen
                finally:
                    screen.close()
            finally:
                server.terminate()


class Region:
    """Records the pictures that appear in a box (left, top, right, bottom), outside some others.

    A picture counts once two looks in a row find it, so a half-copied frame does not.
    """

    def __init__(self, screen, box, masks=()):
        y, x = np.mgrid[box[1] : box[3] : ROW_STEP, box[0] : box[2] : COLUMN_STEP]
        kept = np.ones(x.shape, bool)
        for left, top, right, bottom in masks:
            kept &= (x < left) | (x > right) | (y < top) | (y > bottom)
        self._pixels, self.indices = screen.pixels, (y * WIDTH + x)[kept]
        self.picture = self._last = self._sample()
        self._last_since = 0.0
        self.times, self.pictures = [], []

    def _sample(self):
        return self._pixels.take(self.indices).tobytes()

    def look(self, now):
        sample = self._sample()
        if sample != self._last:
            self._last, self._last_since = sample, now
        elif sample != self.picture:
            self.picture = sample
            self.times.append(self._last_since)
            self.pictures.append(sample)

    def clear(self):
        self.times, self.pictures = [], []
