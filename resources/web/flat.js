// The 2D pictures: plotly's figures of the input space and of charts, and drawings in SVG.

const PLOTLY = { displayModeBar: false, showTips: false, typesetMath: false, doubleClick: false };
const CLEAR = "rgba(0,0,0,0)";

class Figures {
  constructor(box) {
    this.box = box;
    this.plots = [];
  }

  show({ figures }) {
    while (this.plots.length > figures.length) this.remove(this.plots.pop());
    while (this.plots.length < figures.length) this.plots.push(append(this.box, "div", "plot"));
    this.box.style.setProperty("--plots", figures.length);
    this.figures = figures;
    return this.draw();
  }

  draw() {
    const font = { family: getComputedStyle(this.box).fontFamily };
    const shared = { font, paper_bgcolor: CLEAR, plot_bgcolor: CLEAR, showlegend: false, dragmode: false };
    const drawn = this.figures.map(async ({ data, layout }, index) => {
      const plot = this.plots[index];
      const isNew = !plot.data;
      const size = { width: Math.max(plot.clientWidth, 80), height: Math.max(plot.clientHeight, 60) };
      // plotly writes the ranges that it chose into the layout, so it gets a copy.
      const own = { ...structuredClone(layout), ...shared, ...size, hovermode: "closest" };
      await Plotly.react(plot, data, own, PLOTLY);
      if (isNew) {
        plot.on?.("plotly_hover", ({ points }) => this.describe(plot, points[0]));
        plot.on?.("plotly_unhover", hideTip);
      }
    });
    return Promise.all(drawn);
  }

  describe(plot, { data, pointIndex, x, y, bbox }) {
    const lines = data.tips
      ? data.tips.map((texts) => texts[pointIndex])
      : [x, y].map((value, axis) => `${data.names[axis]}: ${fourDigits(value)}`);
    const { left, top } = plot.offsetParent.getBoundingClientRect();
    showTip(lines, left + (bbox.x0 + bbox.x1) / 2, top + (bbox.y0 + bbox.y1) / 2);
  }

  remove(plot) {
    Plotly.purge(plot);
    plot.remove();
  }

  close() {
    this.plots.forEach((plot) => this.remove(plot));
  }
}

class Drawing {
  constructor(box, store) {
    this.store = store;
    this.sheet = append(box, "div", "drawing");
    this.sheet.addEventListener("pointermove", ({ target, clientX, clientY }) =>
      showTip([target.dataset.tip], clientX, clientY),
    );
    this.sheet.addEventListener("pointerleave", hideTip);
  }

  show({ drawing }) {
    this.store.draw(drawing, this.sheet);
  }

  draw() {}

  close() {
    this.sheet.remove();
  }
}
