// The box beside the mouse that gives a point's values. Its text is never read as markup.

const tip = document.getElementById("tip");

// `x` and `y` are in the window's pixels.
function showTip(lines, x, y, image) {
  tip.textContent = lines.filter(Boolean).join("\n");
  tip.hidden = !tip.textContent;
  if (image) Object.assign(append(tip, "img"), { src: image, alt: "" });
  const { clientWidth, clientHeight } = document.documentElement;
  const left = x + 14 + tip.offsetWidth < clientWidth ? x + 14 : x - 14 - tip.offsetWidth;
  tip.style.left = `${Math.max(4, left)}px`;
  tip.style.top = `${clamp(y - tip.offsetHeight / 2, 4, clientHeight - tip.offsetHeight - 4)}px`;
}

function hideTip() {
  tip.hidden = true;
}

const fourDigits = (value) => String(Number(value.toPrecision(4))).replace("-", "−");

addEventListener("scroll", hideTip, true);
