// @ts-check
"use strict";

/**
 * @typedef {{text: string, file: number | null, line: number, end: number}} Place
 * @typedef {{label: string, place: Place}} Action
 * @typedef {{steps: any[][], texts: string[], actions: Action[], marks: Record<number, string[]>,
 *            loop: {to: number, action: number | null} | null}} Trace
 * @type {{traces: Trace[], nodes: string[]}}
 */
const { traces, nodes } = JSON.parse(byId("data").textContent);
/** The one that is shown. @type {Trace} */
let data;

/** Steps are built, and thrown away again, in blocks of this many. */
const BLOCK = 50;
/** A browser cannot scroll through much more than ten million pixels. */
const MOST_PIXELS = 8e6;
const view = { names: /** @type {string[]} */ ([]), onlyChanges: false, open: true, flipped: new Set() };

/** @param {string} id @returns {any} */
function byId(id) {
  return document.getElementById(id);
}

/** @param {string} tag @param {string} className @param {(Node | string)[]} children @returns {any} */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @param {string} title @param {number | null} index @returns {(Node | string)[]} */
function heading(title, index) {
  if (index === null) return [`${title}: initial`];
  const { label, place } = data.actions[index];
  const link = element(place.file === null ? "span" : "a", "place", place.text);
  link.href = `#source-${place.file}-${place.line}`;
  link.dataset.end = place.end;
  return [`${title}: ${label}`, link];
}

/** @param {number} at @returns {HTMLElement} */
function step(at) {
  const [action, ...cells] = data.steps[at];
  const looped = data.loop && at >= data.loop.to ? " looped" : "";
  const made = element("details", `step${looped}`, element("summary", "", ...heading(`State ${at + 1}`, action)));
  if (data.marks[at]) made.firstChild.append(element("span", "mark", `${at ? "last sets" : "sets"} ${data.marks[at].join(", ")}`));
  made.id = `state-${at + 1}`;
  made.open = view.open !== view.flipped.has(at);
  made.ontoggle = () => (made.open === view.open ? view.flipped.delete(at) : view.flipped.add(at));
  for (let cell = 0; cell < cells.length; cell += 3) {
    const [name, value, parts] = cells.slice(cell, cell + 3).map((index) => data.texts[index]);
    const isWanted = view.names.length === 0 || view.names.some((part) => name.toLowerCase().includes(part));
    if (!isWanted || (view.onlyChanges && at > 0 && parts === undefined)) continue;
    const row = element("div", parts === undefined ? "variable" : "variable changed");
    if (!(view.onlyChanges && parts)) row.append(`${name} = ${value}`);
    if (parts) row.append(element("div", "parts", parts));
    made.append(row);
  }
  return made;
}

/** @param {any} block */
function fill(block) {
  const length = Math.min(BLOCK, data.steps.length - block.first);
  block.replaceChildren(...Array.from({ length }, (_, at) => step(block.first + at)));
  block.style.height = "";
}

/** @param {any} block */
function empty(block) {
  block.style.height = `${block.offsetHeight}px`;
  block.replaceChildren();
}

/** @param {number} index */
function showTrace(index) {
  if (data === traces[index]) return;
  data = traces[index];
  const [list, count] = [byId("steps"), data.steps.length];
  list.replaceChildren();
  view.flipped.clear();
  byId("go").max = count;
  byId("length").textContent = `Trace of ${count} state${count === 1 ? "" : "s"}`;
  if (byId("which")) byId("which").value = index;
  const blocks = Array.from({ length: Math.ceil(data.steps.length / BLOCK) }, (_, at) =>
    Object.assign(element("div", ""), { first: at * BLOCK }),
  );
  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (target.isConnected && isIntersecting !== target.hasChildNodes()) (isIntersecting ? fill : empty)(target);
      }
    },
    { root: list, rootMargin: "1000px" },
  );
  for (const block of blocks) {
    block.style.height = `${Math.min(BLOCK * 60, MOST_PIXELS / blocks.length)}px`;
    list.append(block);
    observer.observe(block);
  }
  fill(blocks[0]);
  if (data.loop) {
    const { to, action } = data.loop;
    const words = action === null ? [`Stuttering: state ${to + 1} lasts for ever`] : heading(`Back to state ${to + 1}`, action);
    list.append(element("div", "closing", ...words));
  }

  /** @param {Partial<typeof view>} change */
  const update = (change) => {
    Object.assign(view, change);
    blocks.filter((block) => block.hasChildNodes()).forEach(fill);
  };
  byId("filter").oninput = () => update({ names: byId("filter").value.toLowerCase().split(/[\s,]+/).filter(Boolean) });
  byId("changes").onchange = () => update({ onlyChanges: byId("changes").checked });
  byId("fold").onclick = () => update({ open: false, flipped: new Set() });
  byId("unfold").onclick = () => update({ open: true, flipped: new Set() });
  byId("go").onchange = () => {
    const number = Math.min(Math.max(Math.round(byId("go").value), 1), data.steps.length);
    const at = Math.floor((number - 1) / BLOCK);
    // Its neighbours too, or their growth would move it out of sight.
    blocks.slice(Math.max(at - 1, 0), at + 2).forEach(fill);
    list.scrollTop = byId(`state-${number}`).offsetTop;
  };
}

/** @param {HTMLAnchorElement} link */
function markSource(link) {
  const [, file, first] = link.hash.split("-");
  document.querySelectorAll(".marked").forEach((line) => line.classList.remove("marked"));
  for (let line = Number(first); line <= Number(link.dataset.end); line++) {
    byId(`source-${file}-${line}`)?.classList.add("marked");
  }
  byId(`source-${file}-${first}`)?.closest("details").setAttribute("open", "");
}

document.addEventListener("click", (/** @type {any} */ { target }) => {
  const [link, node] = [target.closest("a.place"), target.closest(".node")];
  if (link) markSource(link);
  const jump = target.closest("a[data-trace]")?.dataset;
  if (jump) {
    showTrace(Number(jump.trace));
    byId("go").value = jump.state;
    byId("go").onchange();
  }
  if (node) byId("node").textContent = `State ${Number(node.dataset.state) + 1}\n${nodes[node.dataset.state]}`;
});
if (byId("which")) byId("which").onchange = () => showTrace(Number(byId("which").value));
if (byId("trace")) showTrace(traces.findIndex((trace) => trace.steps.length > 0));
