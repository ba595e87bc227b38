// The whole page: the theme, and going from step to step. Only one step's pictures exist at a time.

async function start() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  root.dataset.theme = root.dataset.opensIn || systemTheme();
  if (!window.DecompressionStream) {
    document.getElementById("notice").textContent = "This browser is too old for the pictures. Use one from 2023 or later.";
    return;
  }
  const store = await Store.unpack();
  const links = document.querySelectorAll("nav a");
  const steps = [...document.querySelectorAll(".step")].map(
    (element, index) => new Step(element, links[index], store, store.first[index]),
  );
  let current = -1;

  function setTheme(name) {
    root.dataset.theme = name;
    if (steps[current].isOpen) steps[current].draw();
  }

  function follow() {
    const wanted = clamp(Number(location.hash.match(/^#step-(\d+)$/)?.[1] ?? 1), 1, steps.length) - 1;
    if (wanted === current) return;
    const isFirst = current < 0;
    steps[current]?.close();
    hideTip();
    current = wanted;
    steps.forEach(({ element }, index) => element.classList.toggle("current", index === current));
    links.forEach((link, index) => link.setAttribute("aria-current", index === current && "step"));
    if (links.length) {
      document.getElementById("count").textContent = `${current + 1} of ${steps.length}`;
      for (const [name, index] of [["back", current - 1], ["next", current + 1]]) {
        const button = document.getElementById(name);
        if (steps[index]) button.href = `#step-${index + 1}`;
        else button.removeAttribute("href");
      }
    }
    if (!isFirst) steps[current].element.querySelector("h2").focus({ preventScroll: true });
    scrollTo(0, 0);
    steps[current].open();
  }

  addEventListener("hashchange", follow);
  addEventListener("keydown", (event) => {
    const isTaken = event.target.matches("input, select, textarea") && event.key.startsWith("Arrow");
    if (isTaken || event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return;
    const by = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 }[event.key];
    if (!steps[current + by]) return;
    event.preventDefault();
    location.hash = `step-${current + by + 1}`;
  });
  system.addEventListener("change", () => setTheme(systemTheme()));
  document.getElementById("theme").addEventListener("click", () => setTheme(themeName() === "dark" ? "light" : "dark"));
  root.classList.add("ready");
  follow();
}

start();
