// One view of a step: its title, caption, picture and legend, and for a lift its slider.

const NO_WEBGL = "This browser has no WebGL, so this is a still picture of the model that the step trains.";

// A slider with a button that moves it from end to end.
class Slider {
  constructor(parent, label, last, seconds, move) {
    this.button = iconButton(parent, "play", `Play: ${label}`, () => (this.playing ? this.stop() : this.play()));
    this.input = Object.assign(append(parent, "input"), { type: "range", min: 0, max: last });
    this.input.setAttribute("aria-label", label);
    this.input.addEventListener("input", () => (this.stop(), move(Number(this.input.value))));
    Object.assign(this, { last, seconds, move });
  }

  play() {
    const first = Number(this.input.value) % this.last;
    const began = performance.now();
    const advance = () => {
      const passed = (performance.now() - began) / 1000 / this.seconds;
      const at = Math.min(this.last, first + Math.floor(passed * this.last));
      this.playing = requestAnimationFrame(advance);
      if (at !== Number(this.input.value)) this.move(at);
      if (at === this.last) this.stop();
    };
    this.button.classList.add("playing");
    advance();
  }

  stop() {
    this.playing = cancelAnimationFrame(this.playing);
    this.button.classList.remove("playing");
  }
}

class Pane {
  constructor(element, step) {
    Object.assign(this, { step, store: step.store, index: Number(element.dataset.index) });
    const head = append(element, "figcaption");
    this.title = append(head, "b");
    this.tools = append(head, "span", "tools");
    iconButton(this.tools, "out", "Zoom out", () => this.view.overlay.zoom(0.8));
    iconButton(this.tools, "in", "Zoom in", () => this.view.overlay.zoom(1.25));
    iconButton(this.tools, "reset", "Reset the camera", () => this.view.overlay.reset());
    this.caption = append(head, "span", "caption");
    this.box = append(element, "div", "picture");
    this.hint = append(this.box, "p", "hint");
    this.legend = append(element, "div", "legend");
    this.footer = append(element, "div", "lift");
    this.slider = new Slider(this.footer, "Lift", LIFT_STEPS, 3.5, (at) => step.lift(at));
    this.slider.input.before((this.start = append(this.footer, "span")));
    append(this.footer, "span", "", "lifted");
    new ResizeObserver(() => this.follow()).observe(this.box);
  }

  follow() {
    const size = () => `${this.box.clientWidth} ${this.box.clientHeight}`;
    if (!this.view || size() === this.size) return;
    this.size = size();
    this.view.draw();
    requestAnimationFrame(() => this.keepRoom());
  }

  // For the longest caption and legend of any frame, so that the picture stays put as a slider moves.
  keepRoom() {
    const entries = this.step.data.frames.map((frame) => frame.panes[this.index]);
    const longest = (all, length) => all.reduce((best, one) => (length(one) > length(best) ? one : best));
    const letters = (legend) => legend.reduce((sum, { text, width }) => sum + text.length + width / 5, 0);
    const [caption, legend] = [this.caption.textContent, [...this.legend.children]];
    this.caption.textContent = longest(entries, (entry) => entry.caption.length).caption;
    this.showLegend(longest(entries.flatMap((entry) => entry.light.legends), letters));
    for (const part of [this.caption, this.legend]) {
      part.style.minHeight = "";
      part.style.minHeight = `${part.offsetHeight}px`;
    }
    this.caption.textContent = caption;
    this.legend.replaceChildren(...legend);
  }

  show(frame, lifted) {
    const entry = frame.panes[this.index];
    const { marks, legends } = entry[themeName()];
    const key = `${marks} ${entry.boxes}`;
    const isNew = key !== this.key;
    if (isNew) {
      this.marks = this.store.read(marks);
      this.boxes = this.marks.scene && this.store.read(entry.boxes);
    }
    const isStill = this.boxes && !hasWebGL();
    const box = this.boxes?.[Math.min(isStill ? LIFT_STEPS : lifted, this.boxes.length - 1)];
    this.title.textContent = entry.title;
    this.caption.textContent = isStill ? NO_WEBGL : (box?.caption ?? entry.caption);
    this.hint.textContent = entry.hint;
    this.tools.hidden = !box || isStill;
    this.footer.hidden = !(this.boxes?.length > 1) || isStill;
    this.slider.input.value = lifted;
    this.start.textContent = this.marks.scene?.start;
    this.showLegend(legends[box?.stage ?? 0]);
    if (!isNew && box === this.shownBox) return;
    Object.assign(this, { key, shownBox: box });
    const kind = this.marks.figures ? Figures : box && !isStill ? SceneView : Drawing;
    if (!(this.view instanceof kind)) {
      this.view?.close();
      this.camera ??= entry.camera && structuredClone(entry.camera);
      this.view = new kind(this.box, this.store, this.camera, entry.camera);
      this.box.dataset.kind = kind.name;
      this.keepRoom();
    }
    this.size = `${this.box.clientWidth} ${this.box.clientHeight}`;
    if (!isStill) return this.view.show(this.marks, box);
    const { still } = this.step.data.frames[0].panes[this.index];
    return this.view.show({ drawing: still ? this.store.read(still[themeName()]) : "" });
  }

  showLegend(entries) {
    this.legend.replaceChildren();
    for (const { text, symbol, width } of entries) {
      const entry = append(this.legend, "span");
      const sign = append(entry, "i");
      sign.style.width = `${width}px`;
      this.store.draw(symbol, sign);
      append(entry, "bdi", "", text);
    }
  }

  close() {
    this.slider.stop();
    this.view?.close();
    this.view = this.key = undefined;
  }
}
