"use strict";
const byId = (id) => document.getElementById(id);
const constant = Number(byId("controls").dataset.constant);
const mostTrials = 1000000;
let model = null;
let highlighted = null;
let timer = null;

const gcd = (a, b) => {
  while (b) [a, b] = [b, a % b];
  return a;
};
const short = (value) => (value !== 0 && value < 1e-4 ? value.toExponential(3) : String(Number(value.toPrecision(4))));
const ratio = (top, bottom) => Number((top << 1000n) / bottom) / 2 ** 1000;

/** In lowest terms where that is short, and otherwise empty. */
function fraction(top, bottom) {
  const common = gcd(top, bottom);
  const text = bottom === common ? `${top / common}` : `${top / common}/${bottom / common}`;
  return text.length <= 24 ? text : "";
}

/** A decimal or a fraction from 0 to 1, as two integers. */
function readProbability(text) {
  const quotient = /^(\d+)\s*\/\s*(\d+)$/.exec(text);
  const decimal = /^(?=\.?\d)(\d*)\.?(\d*)$/.exec(text);
  if (!quotient && !decimal) return null;
  const top = BigInt(quotient ? quotient[1] : decimal[1] + decimal[2]);
  const bottom = quotient ? BigInt(quotient[2]) : 10n ** BigInt(decimal[2].length);
  return bottom > 0n && top <= bottom ? [top, bottom] : null;
}

/** By its Taylor series, whose terms all have one sign. */
function normalCdf(z) {
  if (Math.abs(z) > 8) return z > 0 ? 1 : 0;
  let sum = 0;
  for (let term = z, i = 1; sum + term !== sum; term *= (z * z) / (i += 2)) sum += term;
  return 0.5 + (sum * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI);
}

/** The binomial's terms come outward from its mode, so that none overflows. */
function trialModel([top, bottom], n) {
  const p = ratio(top, bottom);
  const q = ratio(bottom - top, bottom);
  const mode = Math.min(n, Math.floor((n + 1) * p));
  const weights = new Float64Array(n + 1);
  weights[mode] = 1;
  for (let k = mode; k < n; k++) weights[k + 1] = (weights[k] * (n - k) * p) / ((k + 1) * q);
  for (let k = mode; k > 0; k--) weights[k - 1] = (weights[k] * k * q) / ((n - k + 1) * p);
  const total = weights.reduce((sum, weight) => sum + weight);
  const pmf = weights.map((weight) => weight / total);
  const sd = Math.sqrt(n * p * q);
  let below = 0;
  let distance = 0;
  const cdf = pmf.map((chance, k) => {
    const normal = normalCdf((k - n * p) / (sd || 1));
    distance = Math.max(distance, Math.abs(below - normal), Math.abs(below + chance - normal));
    return (below += chance);
  });
  const visible = (weight) => weight >= 1e-4;
  const [first, last] = n <= 20 ? [0, n] : [weights.findIndex(visible), weights.findLastIndex(visible)];
  return { top, bottom, p, q, n, pmf, cdf, sd, distance, first, last, tallest: pmf[mode] };
}

function exactChance({ top, bottom, n }, k) {
  if (n * bottom.toString().length > 400) return "";
  let ways = 1n;
  for (let i = 0; i < k; i++) ways = (ways * BigInt(n - i)) / BigInt(i + 1);
  return fraction(ways * top ** BigInt(k) * (bottom - top) ** BigInt(n - k), bottom ** BigInt(n));
}

function ticks(low, high, wanted) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / wanted));
  const step = unit * [1, 2, 5, 10].find((size) => size * unit * wanted * 1.001 >= high - low);
  const values = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) values.push(Number((i * step).toPrecision(10)) || 0);
  return values;
}

function drawChart() {
  const { p, n, pmf, sd, first, last, tallest } = model;
  const chart = byId("chart");
  const width = Math.max(chart.clientWidth, 260);
  const [left, bottom] = [52, Math.min(340, width * 0.7)];
  const density = (k) => Math.exp(-(((k - n * p) / sd) ** 2) / 2) / (sd * Math.sqrt(2 * Math.PI));
  const peak = 1.08 * (sd > 0 ? Math.min(Math.max(tallest, density(n * p)), 1.5 * tallest) : tallest);
  const each = (width - left - 12) / (last - first + 1);
  const across = (k) => left + (k - first + 0.5) * each;
  const down = (chance) => bottom - (Math.min(chance, peak) / peak) * (bottom - 8);
  const parts = [];
  for (const chance of ticks(0, peak, 5)) {
    parts.push(`<path class="${chance ? "grid" : "axis"}" d="M${left} ${down(chance)}H${width - 12}"/>`);
    parts.push(`<text class="end" x="${left - 7}" y="${down(chance) + 4}">${chance}</text>`);
  }
  for (const share of ticks(Math.max(first - 0.5, 0) / n, Math.min(last + 0.5, n) / n, width / 75)) {
    parts.push(`<path class="axis" d="M${across(share * n)} ${bottom}v5"/>`);
    parts.push(`<text class="mid" x="${across(share * n)}" y="${bottom + 20}">${share}</text>`);
  }
  for (let k = first; k <= last; k++) {
    const size = k === highlighted ? Math.max(0.84 * each, 2) : each > 4 ? 0.84 * each : each;
    const height = Math.max(bottom - down(pmf[k]), k === highlighted ? 3 : 0);
    const tone = k === highlighted ? "c1" : "c0";
    const opacity = highlighted !== null && k > highlighted ? 0.3 : 1;
    parts.push(`<rect class="fill ${tone}" data-k="${k}" opacity="${opacity}" x="${across(k) - size / 2}"
      y="${bottom - height}" width="${size}" height="${height}"/>`);
  }
  const curve = Array.from({ length: 241 }, (_, i) => first - 0.5 + (i / 240) * (last - first + 1));
  if (sd > 0) parts.push(`<path class="ink" d="M${curve.map((k) => `${across(k)} ${down(density(k))}`).join("L")}"/>`);
  parts.push(`<text class="mid" x="${(left + width) / 2}" y="${bottom + 40}">upward fraction, k/n</text>`);
  chart.setAttribute("viewBox", `0 0 ${width} ${bottom + 46}`);
  chart.innerHTML = parts.join("");
}

function describeOutcome() {
  const { p, n, pmf, cdf, sd } = model;
  const k = highlighted;
  if (k === null) return "Press Step or Play, or choose a bar, to read an outcome.";
  const exact = exactChance(model, k);
  const normal = normalCdf((k + 0.5 - n * p) / sd) - normalCdf((k - 0.5 - n * p) / sd);
  return (
    `${k} of ${n} go up with probability ${exact.includes("/") ? `${exact} ≈ ` : ""}${short(pmf[k])}` +
    `${sd > 0 ? `, where the normal curve gives ${short(Math.max(normal, 0))}` : ""}. ` +
    `At most ${k} go up with probability ${short(cdf[k])}.`
  );
}

function highlight(k) {
  highlighted = k;
  drawChart();
  byId("outcome").textContent = describeOutcome();
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function step(size) {
  const restarts = highlighted === null || highlighted === model.last;
  highlight(restarts ? model.first : Math.min(highlighted + size, model.last));
  if (highlighted === model.last) pause();
}

function update() {
  pause();
  const probability = readProbability(byId("p").value.trim());
  const n = Number(byId("n").value);
  const isCount = Number.isInteger(n) && n >= 1 && n <= mostTrials;
  byId("p").setAttribute("aria-invalid", !probability);
  byId("n").setAttribute("aria-invalid", !isCount);
  byId("problem").textContent = !probability
    ? "p is a probability from 0 to 1, such as 0.25 or 1/3."
    : isCount ? "" : "n is a whole number from 1 to 1,000,000.";
  if (!probability || !isCount) return;
  model = trialModel(probability, n);
  const { top, bottom, p, q, sd, distance } = model;
  const numbers = [
    fraction(top, bottom) || short(p),
    fraction(top * (bottom - top), bottom * bottom * BigInt(n)) || short((p * q) / n),
    sd > 0 ? short((constant * (p * p + q * q)) / sd) : "none",
    sd > 0 ? short(distance) : "none",
  ];
  document.querySelectorAll(".numbers small").forEach((remark, i) => remark.parentNode.replaceChildren(numbers[i], remark));
  if (document.activeElement.type !== "range") {
    byId("p-slider").value = 100 * p;
    byId("n-slider").value = 100 * Math.log10(n);
  }
  highlight(null);
}

byId("controls").addEventListener("input", ({ target }) => {
  if (target.id === "p-slider") byId("p").value = target.value / 100;
  if (target.id === "n-slider") byId("n").value = Math.round(10 ** (target.value / 100));
  update();
});
byId("play").addEventListener("click", () => {
  if (timer !== null) return pause();
  const size = Math.ceil((model.last - model.first + 1) / 60);
  byId("play").textContent = "Pause";
  timer = setInterval(() => step(size), 220);
  step(size);
});
byId("step").addEventListener("click", () => {
  pause();
  step(1);
});
byId("reset").addEventListener("click", () => {
  pause();
  highlight(null);
});
byId("chart").addEventListener("click", ({ target }) => {
  if (target.dataset.k) highlight(Number(target.dataset.k));
});
addEventListener("resize", () => drawChart());
update();
