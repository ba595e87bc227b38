// A step: its sliders choose among the frames that were computed when the page was made.

const LIFT_STEPS = 60; // as in export/web/scenes.py
const SECONDS_A_VALUE = 0.35;

class Step {
  constructor(element, link, store, number) {
    Object.assign(this, { element, store, number });
    const card = element.querySelector(".task");
    this.task = card && new TaskCard(card, link, () => this.showSolution());
  }

  open() {
    if (this.number === null) return;
    if (!this.data) {
      this.data = this.store.read(this.number);
      this.frame = this.data.frames[this.data.first];
      this.lifted = this.data.lifted;
      this.panes = [...this.element.querySelectorAll(".pane")].map((element) => new Pane(element, this));
      this.controls = this.data.controls.map((control, index) => this.makeControl(control, index));
    }
    // Room for the longest description of the model, so that the sliders under it stay put.
    for (const model of this.element.querySelectorAll(".model")) {
      model.textContent = this.data.frames.reduce((a, b) => (b.model.length > a.model.length ? b : a)).model;
      model.style.minHeight = `${model.offsetHeight}px`;
    }
    this.isOpen = true;
    this.update({ isEarned: false });
  }

  close() {
    this.isOpen = false;
    this.panes?.forEach((pane) => pane.close());
    this.controls?.forEach(({ slider }) => slider?.stop());
  }

  makeControl({ label, texts, kind }, index) {
    const row = append(this.element.querySelector(".controls"), "div", "control");
    append(row, "span", "name", label);
    if (kind === "list") {
      const input = append(row, "select");
      input.setAttribute("aria-label", label);
      texts.forEach((text, at) => (append(input, "option", "", text).value = at));
      input.addEventListener("change", () => this.choose(index, Number(input.value)));
      return { input, texts };
    }
    const output = append(row, "output");
    const seconds = Math.min(7, SECONDS_A_VALUE * texts.length);
    const slider = new Slider(row, label, texts.length - 1, seconds, (at) => this.choose(index, at));
    return { input: slider.input, output, slider, texts };
  }

  // Not every combination was computed, so take the frame that keeps most of the other values.
  choose(index, at) {
    const kept = (frame) => frame.at.filter((value, other) => value === this.frame.at[other]).length;
    const offered = this.data.frames.filter((frame) => frame.at[index] === at);
    this.frame = offered.reduce((best, frame) => (kept(frame) > kept(best) ? frame : best));
    this.update();
  }

  lift(at) {
    this.lifted = at;
    this.update();
  }

  showSolution() {
    const solution = this.data?.solution;
    if (!solution) return;
    this.frame = this.data.frames[solution.frame];
    this.lifted = solution.lifted;
    this.update({ isEarned: false });
  }

  update({ isEarned = true } = {}) {
    const { frame, data } = this;
    this.controls.forEach(({ input, output, texts }, index) => {
      input.value = frame.at[index];
      if (!output) return;
      // With another setting, training ends after another number of steps.
      output.textContent = data.controls[index].kind === "training" ? frame.moment : texts[frame.at[index]];
      input.setAttribute("aria-valuetext", output.textContent);
    });
    const results = this.element.querySelector(".results");
    results.replaceChildren();
    for (const [label, text, help] of data.hasResults ? frame.rows : []) {
      append(results, "dt", "", label).title = help;
      append(results, "dd", "", text);
    }
    this.element.querySelector(".model")?.replaceChildren(frame.model);
    if (isEarned && data.solution && frame.solved.includes(this.lifted)) this.task.mark(true);
    hideTip();
    this.draw();
  }

  // The panes are drawn once for each picture of the screen, however fast a slider moves.
  draw() {
    this.element.setAttribute("aria-busy", true);
    this.waiting ||= requestAnimationFrame(async () => {
      this.waiting = 0;
      if (!this.isOpen) return;
      await Promise.all(this.panes.map((pane) => pane.show(this.frame, this.lifted)));
      this.element.setAttribute("aria-busy", Boolean(this.waiting));
    });
  }
}
