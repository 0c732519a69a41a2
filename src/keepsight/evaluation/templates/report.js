const names = [...document.querySelectorAll("#switches label")].map((label) => label.textContent);
const tip = document.getElementById("tip");

function sortBy(heading) {
  const column = heading.cellIndex;
  const body = heading.closest("table").tBodies[0];
  // A first click puts the best on top.
  const ascending = heading.ariaSort ? heading.ariaSort === "descending" : !column || "fault" in heading.dataset;
  const text = (row) => row.cells[column].textContent;
  const number = (row) => parseFloat(text(row)) || 0;
  const order = column
    ? (a, b) => number(a) - number(b)
    : (a, b) => text(a).localeCompare(text(b), undefined, { numeric: true });
  body.append(...[...body.rows].sort((a, b) => (ascending ? order(a, b) : order(b, a))));
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";
}

function showValues(chart, event) {
  const frames = Number(chart.dataset.frames);
  const step = Number(chart.dataset.step);
  const data = chart.querySelector(".data");
  const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(data.getScreenCTM().inverse());
  const first = step * Math.max(Math.min(Math.round(x / step), Math.floor((frames - 1) / step)), 0);
  const last = Math.min(first + step, frames) - 1;
  data.querySelector(".cursor").setAttribute("transform", `translate(${first})`);
  const lines = [...data.querySelectorAll("path")].map((path, index) => {
    const point = path.getAttribute("d").match(`[ML]${first} ([0-9]+)`);
    const textContent = `${point ? (point[1] / 100).toFixed(2) : "none"} ${names[index]}`;
    return Object.assign(document.createElement("div"), { className: `t${index}`, textContent });
  });
  tip.replaceChildren(first === last ? `Frame ${first}` : `Frames ${first} to ${last}`, ...lines);
  tip.hidden = false;
  const fits = event.clientX + tip.offsetWidth + 32 < innerWidth;
  tip.style.left = `${Math.max(event.clientX + (fits ? 14 : -14 - tip.offsetWidth), 0)}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight)}px`;
}

for (const heading of document.querySelectorAll("th")) heading.onclick = () => sortBy(heading);
for (const chart of document.querySelectorAll("svg")) {
  chart.onpointermove = (event) => showValues(chart, event);
  chart.onpointerleave = () => (tip.hidden = true);
}
