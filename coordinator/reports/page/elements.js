"use strict";
// What the sections are built from. Data only ever becomes text nodes, never markup.

const report = JSON.parse(document.getElementById("report").textContent);
const PAGE_SIZE = 100;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const span = (className, ...children) => element("span", { className }, ...children);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const targetName = (target) => `${target.version} on ${target.device}`;
const tableRow = (tag, cells) =>
  element("tr", {}, cells.map((cell) => (cell?.tagName === "TD" ? cell : element(tag, {}, cell))));
const word = (...children) => element("td", { className: "word" }, ...children);

function duration(seconds) {
  if (seconds < 120) return `${+seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${+(seconds / 60).toFixed(1)} min` : `${+(seconds / 3600).toFixed(1)} h`;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// Its body is built when it is first opened.
function foldable(summary, body) {
  const details = element("details", {}, element("summary", {}, summary));
  const fill = () => details.append(element("div", { className: "body" }, body()));
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

// Draws a page of items at a time into `list`, and returns the button for the next.
function paged(list, items, draw) {
  let shown = 0;
  const more = element("button", { className: "more" }, "Show more");
  more.onclick = () => {
    list.append(...items.slice(shown, (shown += PAGE_SIZE)).map(draw));
    more.hidden = shown >= items.length;
  };
  more.onclick();
  return more;
}

function table(headings, items, cellsOf) {
  const body = element("tbody");
  const more = paged(body, items, (item) => tableRow("td", cellsOf(item)));
  const grid = element("table", {}, element("thead", {}, tableRow("th", headings)), body);
  return [element("div", { className: "scrolls" }, grid), more];
}

// A search box and a menu for each facet, above whatever `draw` makes of the matching items.
function filtered(items, noun, textOf, facets, draw, query = "") {
  const search = element("input", { type: "search", placeholder: `Search ${noun}s`, value: query });
  search.ariaLabel = search.placeholder;
  const menus = Object.entries(facets).flatMap(([name, valueOf]) => {
    const groups = groupBy(items, valueOf);
    if (groups.size < 2) return [];
    const options = [...groups].filter(([value]) => value);
    const menu = element("select", { ariaLabel: name }, new Option(`Any ${name}`, ""));
    menu.append(...options.map(([value, all]) => new Option(`${value} (${all.length})`, value)));
    return [{ menu, valueOf }];
  });
  const count = element("span", { className: "dim", role: "status" });
  const results = element("div");
  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = items.filter(
      (item) =>
        menus.every(({ menu, valueOf }) => !menu.value || menu.value === valueOf(item)) &&
        words.every((part) => textOf(item).toLowerCase().includes(part)),
    );
    count.textContent = counted(matching.length, noun);
    results.replaceChildren(...draw(matching));
  };
  const controls = [search, ...menus.map(({ menu }) => menu), count];
  update();
  return [element("div", { className: "filters", oninput: update }, controls), results];
}
