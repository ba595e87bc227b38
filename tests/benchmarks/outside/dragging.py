"""Dragging a point and turning a camera, measured from the pixels on the screen."""

from time import monotonic, process_time

import numpy as np

from tests.benchmarks.outside.screen import Region
from tests.benchmarks.outside.session import NEVER

# In the data's coordinates: a point of the lower moon is taken to a path inside the upper one.
# It is misclassified all the way, so each of its moves changes the model.
GRIP, PATH = (0.3, -1.0), [(-0.3, 0.75), (0.7, 0.75)]
SWEEP = 1.0  # seconds from one end of the path to the other
HOPS = 7
_AROUND_PATH, _TOP_NOTE, _READOUT = 30, 40, 80  # pixels that are masked


def back_and_forth(start, end, seconds):
    """At a constant speed, taking these seconds for each way."""
    return lambda elapsed: start + (end - start) * (1 - abs(elapsed / seconds % 2 - 1))


class Drag:
    """One point, dragged along the path. `boundary` sees the input space but for the pointer."""

    def __init__(self, session, grip=GRIP, path=PATH):
        self._session, self._grip = session, grip
        self.start, self.end = np.array(session.ask("locate", path)["pixels"])
        self.pointer = back_and_forth(self.start, self.end, SWEEP)
        left, top, right, bottom = session.ask("boxes")["input"]
        path = *(self.start - _AROUND_PATH), *(self.end + _AROUND_PATH)
        box = left, top + _TOP_NOTE, right, bottom - _READOUT
        self.boundary = Region(session.screen, box, [path])

    def pick_up(self):
        """Brings a point to the start of the path, and keeps hold of it."""
        screen = self._session.screen
        screen.keys("m")
        screen.press(self._session.ask("nearest", self._grip)["pixels"])
        screen.move(self.start)

    def check_masks(self):
        """The pointer alone, with its ring and readout, must not count as a new boundary."""
        self._session.screen.move(self.start)
        self._session.settle([self.boundary])
        self.boundary.clear()
        self._session.watch(SWEEP / 2, [self.boundary], pointer=self.pointer, asks=NEVER)
        assert not self.boundary.times, "hovering changes the input space outside the masks"

    def hop(self, hops=HOPS):
        """Goes along the path in single moves, each from rest. Returns their delays."""
        session, boundary, delays = self._session, self.boundary, []
        session.settle([boundary])
        self._at_start = boundary.picture
        for place in np.linspace(self.start, self.end, hops + 1)[1:]:
            boundary.clear()
            moved_at = monotonic()
            session.screen.move(place)
            session.watch(30, [boundary], until=lambda: boundary.times, asks=NEVER)
            assert boundary.times, "a move left the boundary as it was"
            delays.append(boundary.times[0] - moved_at)
            session.settle([boundary], quiet=0.4)
        self._at_end = boundary.picture
        session.screen.move(self.start)
        session.settle([boundary])
        return delays

    def sweep(self, seconds, others=(), asks=NEVER):
        """Goes back and forth along the path. Returns the time at which it began."""
        regions = [self.boundary, *others]
        for region in regions:
            region.clear()
        started = monotonic()
        self._session.watch(seconds, regions, pointer=self.pointer, asks=asks)
        return started

    def delay_in_sweep(self, started):
        """Needs the pictures of the path's ends, from `hop`."""
        pictures = [self._at_start, self._at_end, *self.boundary.pictures]
        first, last, *shown = (np.frombuffer(p, np.uint8).astype(np.float32) for p in pictures)
        progress = np.array([((picture - first) * (last - first)).sum() for picture in shown])
        return lag(np.array(self.boundary.times) - started, progress)


def lag(times, progress):
    """The mean seconds by which the picture trails a pointer that goes back and forth from time 0.

    `progress` is some smooth function of the place on the path that each picture shows. The
    latency is the shift in time at which pictures of the way out and of the way back fall on one
    curve: ordered by place, their progress then varies least. A picture also ages while it is on
    show, by half its time there in the mean.
    """
    latencies, stays = np.arange(0, SWEEP, 0.001), np.diff(times)
    places = np.abs((times - latencies[:, None]) / SWEEP % 2 - 1)
    variation = np.abs(np.diff(progress[places.argsort(axis=1)])).sum(axis=1)
    return latencies[variation.argmin()] + (stays**2).sum() / stays.sum() / 2


def measure_drag(session, options):
    session.settle()
    drag, boxes = Drag(session), session.ask("boxes")
    session.screen.keys("m")
    drag.check_masks()
    drag.pick_up()
    from_rest = drag.hop()
    scenes = {name: Region(session.screen, boxes[name]) for name in ("lift", "surface")}
    for name in scenes:
        session.ask("record", name)
    print(f"  dragging for {options.seconds:g} s", flush=True)
    used = process_time()
    started = drag.sweep(options.seconds, scenes.values())
    used = process_time() - used
    if options.dump:
        watched = np.concatenate([region.indices for region in (drag.boundary, *scenes.values())])
        session.screen.save(options.dump / f"drag-{session.pid}.png", watched)
    session.screen.release()
    figures = {
        "boundaries": len(drag.boundary.times) / options.seconds,
        "watcher": used / options.seconds,
        "delay from rest": np.median(from_rest),
        "delay in a drag": drag.delay_in_sweep(started),
    }
    for name, received in session.ask("received").items():
        figures[name] = new_pictures(scenes[name].times, received) / options.seconds
        figures[f"{name} frames"] = len(scenes[name].times) / options.seconds
    return figures


def new_pictures(frames, received):
    """Only the first frame after a view was handed a picture is new. Others ease its axes."""
    return len(set(np.searchsorted(frames, received).tolist()) - {len(frames)})


def measure_turning(session, options):
    figures, seconds = {}, options.seconds / 3
    for name in "lift", "surface":
        session.settle()
        box = session.ask("boxes")[name]
        middle = np.reshape(box, (2, 2)).mean(axis=0)
        session.screen.press(middle)
        scene = Region(session.screen, box)
        pointer = back_and_forth(middle, np.add(middle, (200, 0)), SWEEP)
        session.watch(seconds, [scene], pointer=pointer, asks=NEVER)
        session.screen.release()
        figures[f"turning {name}"] = len(scene.times) / seconds
    return figures
