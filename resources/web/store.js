// Reads the data that kvis/export/web/store.py wrote.

const GAP = -(2 ** 31);

class Store {
  static async unpack() {
    const text = atob(document.getElementById("packed").textContent);
    const packed = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    const { first, parts } = JSON.parse(document.getElementById("parts").textContent);
    return new Store(await new Response(stream).arrayBuffer(), parts, first);
  }

  constructor(buffer, parts, first) {
    let end = 0;
    this.parts = parts.map(([kind, length]) => ({ kind, start: end, end: (end += length) }));
    this.buffer = buffer;
    this.images = new Map();
    this.first = this.read(first);
  }

  // A part, with all the parts that it refers to. `low` and `step` scale an array of numbers.
  read(number, low = 0, step = 1) {
    const { kind, start, end } = this.parts[number];
    if (this.images.has(number)) return this.images.get(number);
    const content = this.buffer.slice(start, end);
    if (kind === "bytes") return new Uint8Array(content);
    if (kind === "json") {
      const resolved = (_, value) => (value?.$ >= 0 ? this.read(value.$, value.low, value.step) : value);
      return JSON.parse(new TextDecoder().decode(content), resolved);
    }
    if (kind === "steps") {
      let sum = 0;
      return Float64Array.from(new Int32Array(content), (difference) => {
        sum = (sum + difference) | 0;
        return sum === GAP ? NaN : low + sum * step;
      });
    }
    // plotly shows a data: address at once, and would first copy any other.
    const letters = Array.from(new Uint8Array(content), (byte) => String.fromCharCode(byte));
    this.images.set(number, `data:image/${kind};base64,${btoa(letters.join(""))}`);
    return this.images.get(number);
  }

  // Puts SVG that kvis wrote, in which users' text is escaped, into an element.
  draw(markup, parent) {
    parent.innerHTML = markup;
    for (const image of parent.querySelectorAll("[data-image]")) {
      image.setAttribute("href", this.read(Number(image.dataset.image)));
    }
  }
}

// A new last child. Its text is never read as markup.
function append(parent, tag, className = "", text = "") {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.textContent = text;
  return parent.appendChild(element);
}

function iconButton(parent, name, title, action) {
  const button = append(parent, "button", `icon ${name}`);
  button.title = title;
  button.setAttribute("aria-label", title);
  button.addEventListener("click", action);
  return button;
}

const themeName = () => document.documentElement.dataset.theme;
const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
