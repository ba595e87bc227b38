// A step's task: marking a choice or a number, and showing the solution.

const HOW_TO_TYPE = "Type one number, such as 0.5, 0,5, −2/3, 1e-3 or 50 %.";

// What typed text may mean: "50 %" is 0.5 or 50, and "1,000" is 1 or 1000.
function readings(typed) {
  const text = typed.toLowerCase().replace(/[−–]/g, "-").replace(/^[=≈~]|\s/g, "");
  if (text.endsWith("%")) return readings(text.slice(0, -1)).flatMap((value) => [value / 100, value]);
  const parts = text.split("/");
  if (parts.length === 2) return readings(parts[0]).flatMap((a) => readings(parts[1]).map((b) => a / b));
  const root = text.match(/^(-?)([\d.,]*)\*?(?:√|sqrt)\(?([\d.,]+)\)?$/);
  if (root) return readings(root[1] + (root[2] || 1)).flatMap((a) => readings(root[3]).map((b) => a * Math.sqrt(b)));
  const meanings = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/.test(text) ? [text.replace(",", ".")] : [];
  if (/^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(text)) meanings.push(text.replaceAll(",", ""));
  return meanings.map(Number);
}

class TaskCard {
  // `link` is the step's dash in the header. `reveal` is called when the reader asks for the solution.
  constructor(element, link, reveal) {
    Object.assign(this, { element, link });
    this.details = element.querySelector("details");
    this.verdict = element.querySelector(".verdict");
    element.querySelector("summary")?.addEventListener("click", () => this.details.open || reveal());
    // Only where the text scrolls by itself; on a phone that would take the picture out of view.
    this.details?.addEventListener("toggle", () => {
      if (element.parentElement.clientHeight) this.details.scrollIntoView({ block: "nearest" });
    });
    const choices = element.querySelectorAll(".choice");
    choices.forEach((choice, index) =>
      choice.addEventListener("click", () => {
        choices.forEach((other) => other.setAttribute("aria-pressed", other === choice));
        this.mark(index === Number(element.dataset.right));
      }),
    );
    const entry = element.querySelector("input");
    entry?.addEventListener("keydown", ({ key }) => key === "Enter" && this.check(entry.value));
    entry?.nextElementSibling.addEventListener("click", () => this.check(entry.value));
  }

  check(text) {
    const [number, within] = [Number(this.element.dataset.number), Number(this.element.dataset.within)];
    const isNear = (value) => Math.abs(value - number) <= within + 1e-12 * (within + Math.abs(number));
    this.mark(readings(text).some(isNear));
    if (!readings(text).length) this.verdict.textContent = HOW_TO_TYPE;
  }

  mark(isRight) {
    this.element.classList.toggle("solved", isRight);
    this.link.classList.toggle("solved", isRight);
    this.verdict.textContent = isRight ? "✓ Solved" : "That is not it. Try again.";
    if (isRight && this.details) this.details.open = true;
  }
}
