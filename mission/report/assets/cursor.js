// One time cursor and one zoom over every figure whose `layout.meta` is "time", "map" or "space".
// Its data: {duration, dives: [{tag, colour, track: {times, north, east, depth, heading},
// steps: [[start, label]], controllers: [[start, name]]}]}.
"use strict";
drawn.then(() => {
  const { duration, dives } = JSON.parse(document.getElementById("cursor-data").textContent);
  const [slider, clock, readout, play] = ["time", "clock", "readout", "play"].map((id) =>
    document.getElementById(id),
  );
  const ofKind = (kind) => plots.filter((plot) => plot.layout.meta === kind);
  const [charts, [map], [space]] = ["time", "map", "space"].map(ofKind);
  const rows = [...document.querySelectorAll("tr[data-time]")];
  const add = (parent, className) =>
    parent.appendChild(Object.assign(document.createElement("div"), { className }));
  const lines = charts.map((chart) => add(chart.parentNode, "cursor-line"));
  const boats = dives.map(() => add(map.parentNode, "cursor-boat"));
  const texts = dives.map(() => add(readout, ""));
  let now = 0;
  let spaceTimer;

  function lastAtOrBefore(count, timeOf) {
    let [low, high] = [0, count - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (timeOf(middle) <= now + 1e-3) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  function positionOf({ times, north, east, depth, heading }) {
    const i = lastAtOrBefore(times.length, (n) => times[n]);
    const j = Math.min(i + 1, times.length - 1);
    const share = Math.max(0, (now - times[i]) / (times[j] - times[i] || Infinity));
    const between = (values) => values[i] + share * (values[j] - values[i]);
    return { north: between(north), east: between(east), depth: between(depth), heading: heading[i] };
  }

  const current = (spans) => spans[lastAtOrBefore(spans.length, (n) => spans[n][0])][1];

  // The pixel at which a value lies along an axis, or null beyond the axis's ends.
  function pixel(axis, value) {
    const along = axis.l2p(value);
    return along >= -1 && along <= axis._length + 1 ? axis._offset + along : null;
  }

  function show(time = now) {
    now = Math.min(Math.max(time, 0), duration);
    slider.value = now;
    clock.value = `${now.toFixed(1)} s`;
    charts.forEach((chart, n) => {
      const { xaxis, _size: size } = chart._fullLayout;
      const x = pixel(xaxis, now);
      lines[n].hidden = x === null;
      lines[n].style.cssText = `left: ${x}px; top: ${size.t}px; height: ${size.h}px`;
    });
    const positions = dives.map((dive) => positionOf(dive.track));
    dives.forEach((dive, n) => {
      const { north, east, depth, heading } = positions[n];
      const [x, y] = [pixel(map._fullLayout.xaxis, east), pixel(map._fullLayout.yaxis, north)];
      boats[n].hidden = x === null || y === null;
      boats[n].style.cssText = `left: ${x}px; top: ${y}px; rotate: ${heading}deg; background: ${dive.colour}`;
      texts[n].textContent = [
        `${dive.tag}${north.toFixed(2)} N, ${east.toFixed(2)} E`,
        `depth ${depth.toFixed(2)} m`,
        `heading ${String(Math.round(heading) % 360).padStart(3, "0")}°`,
        current(dive.controllers),
        current(dive.steps),
      ].join("  ·  ");
    });
    for (const row of rows) row.classList.toggle("current", Math.abs(row.dataset.time - now) < 0.5);
    // Redrawing the scene is slow, so its marker follows when the cursor rests.
    clearTimeout(spaceTimer);
    spaceTimer = setTimeout(() => {
      const [x, y, z] = ["east", "north", "depth"].map((axis) => [positions.map((at) => at[axis])]);
      Plotly.restyle(space, { x, y, z }, space.data.length - 1);
    }, 120);
  }

  let zooming = false;
  for (const chart of charts) {
    chart.addEventListener("pointermove", (event) => {
      const { xaxis } = chart._fullLayout;
      const along = event.clientX - chart.getBoundingClientRect().left - xaxis._offset;
      if (along >= 0 && along <= xaxis._length) show(xaxis.p2l(along));
    });
    chart.on("plotly_relayout", async (change) => {
      if (!zooming && Object.keys(change).some((key) => key.startsWith("xaxis."))) {
        zooming = true;
        const others = charts.filter((other) => other !== chart);
        const zoom = (other) => Plotly.relayout(other, { "xaxis.range": [...chart.layout.xaxis.range] });
        await Promise.all(others.map(zoom));
        zooming = false;
      }
      show();
    });
  }
  map.on("plotly_hover", ({ points: [point] }) => show(point.customdata));
  map.on("plotly_relayout", () => show());
  for (const row of rows) row.addEventListener("click", () => show(Number(row.dataset.time)));

  let player = null;
  function togglePlay() {
    const speed = Math.max(1, duration / 30); // any dive plays in half a minute
    if (player === null) {
      if (now >= duration) show(0);
      player = setInterval(() => (now < duration ? show(now + speed * 0.04) : togglePlay()), 40);
    } else {
      clearInterval(player);
      player = null;
    }
    play.textContent = player === null ? "Play" : "Pause";
  }
  play.addEventListener("click", togglePlay);
  slider.max = duration;
  slider.addEventListener("input", () => show(slider.valueAsNumber));
  show(0);
});
