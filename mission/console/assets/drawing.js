// The map and the depth profile. Points are [north, east] in metres.
const [INK, FAINT, GRID, TRACK, LIMIT] = ["#0b1420", "#3d4a58", "#dde4eb", "#005c99", "#b80f1c"];
const PROFILE_SPAN = 180; // s
const FENCE_REACH = 6; // a fence this many times wider than the dive is left out of the view

function prepare(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "600 14px system-ui, sans-serif";
  pen.lineJoin = pen.lineCap = "round";
  return { pen, width, height };
}

function path(pen, points, { stroke, fill, width = 1, dash = [], closed = false }) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  if (closed) pen.closePath();
  Object.assign(pen, { strokeStyle: stroke, fillStyle: fill, lineWidth: width });
  pen.setLineDash(dash);
  if (fill) pen.fill();
  if (stroke) pen.stroke();
}

function write(pen, text, x, y, colour = FAINT, align = "left") {
  Object.assign(pen, { fillStyle: colour, strokeStyle: "white", lineWidth: 4, textAlign: align });
  pen.setLineDash([]);
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

// Multiples of 1, 2 or 5 times a power of ten, at least `least` apart.
function gridlines(low, high, least) {
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  const first = Math.ceil(low / step);
  const count = Math.min(100, Math.floor(high / step) - first + 1);
  return Array.from({ length: count }, (_, n) => Number(((first + n) * step).toPrecision(9)));
}

function bounds(points) {
  const [low, high] = [[Infinity, Infinity], [-Infinity, -Infinity]];
  for (const point of points) {
    for (const axis of [0, 1]) {
      low[axis] = Math.min(low[axis], point[axis]);
      high[axis] = Math.max(high[axis], point[axis]);
    }
  }
  const size = [0, 1].map((axis) => Math.max(4, high[axis] - low[axis]));
  return { centre: [0, 1].map((axis) => (low[axis] + high[axis]) / 2), size };
}

export function drawMap(canvas, plan, { boat, track }) {
  const { pen, width, height } = prepare(canvas);
  let seen = [boat, ...track, ...plan.route];
  if (Math.max(...bounds(plan.fence).size) < FENCE_REACH * Math.max(...bounds(seen).size)) {
    seen = seen.concat(plan.fence);
  }
  const { centre, size } = bounds(seen);
  const scale = Math.max(40, Math.min(height - 60, ((width - 60) * size[0]) / size[1])) / size[0]; // px/m
  const place = ([north, east]) => [width / 2 + (east - centre[1]) * scale, height / 2 - (north - centre[0]) * scale];
  const across = (axis, pixels) =>
    gridlines(centre[axis] - pixels / 2 / scale, centre[axis] + pixels / 2 / scale, 70 / scale);
  const rows = across(0, height).map((north) => [north, place([north, 0])[1]]);
  const columns = across(1, width).map((east) => [east, place([0, east])[0]]);
  for (const [, y] of rows) path(pen, [[0, y], [width, y]], { stroke: GRID });
  for (const [, x] of columns) path(pen, [[x, 0], [x, height]], { stroke: GRID });

  const ring = (corners, style) => path(pen, corners.map(place), { closed: true, ...style });
  for (const { outline } of plan.obstacles) ring(outline, { fill: "#98a4b1", stroke: FAINT });
  for (const zone of plan.keep_out) ring(zone, { fill: "#b80f1c26", stroke: LIMIT, width: 2 });
  ring(plan.fence, { stroke: LIMIT, width: 3 });
  const dash = plan.route.length <= 500 ? [7, 7] : []; // browsers are slow to dash a long line
  path(pen, plan.route.map(place), { stroke: "#5d6976", width: 2, dash });
  path(pen, [...track, boat].map(place), { stroke: TRACK, width: 3.5 });

  const [x, y] = place(boat);
  const [, , yaw, uncertainty] = boat;
  pen.beginPath();
  pen.arc(x, y, uncertainty * scale, 0, 2 * Math.PI);
  pen.fillStyle = "#005c9922";
  pen.fill();
  const turned = ([right, ahead]) => [
    x + right * Math.cos(yaw) + ahead * Math.sin(yaw),
    y + right * Math.sin(yaw) - ahead * Math.cos(yaw),
  ];
  const arrow = [[0, 17], [11, -12], [0, -6], [-11, -12]].map(turned);
  path(pen, arrow, { fill: "#ffd21f", stroke: INK, width: 2.5, closed: true });

  for (const [north, at] of rows) if (at > 40 && at < height - 24) write(pen, `${north} N`, 8, at - 4);
  for (const [east, at] of columns) if (at > 40 && at < width - 50) write(pen, `${east} E`, at + 4, height - 8);
  const where = `${boat[0]?.toFixed(1)} N, ${boat[1]?.toFixed(1)} E ± ${uncertainty?.toFixed(1)} m`;
  write(pen, where, width - 10, 20, INK, "right");
  write(pen, "Map, in metres", 8, 20, INK);
}

// Samples are [time, depth, the depth of the bottom or null].
export function drawProfile(canvas, plan, samples) {
  const { pen, width, height } = prepare(canvas);
  const deepest = Math.max(1, ...samples.map(([, depth]) => depth));
  const near = [plan.max_depth, ...samples.map((sample) => sample[2])].filter((depth) => depth < 3 * deepest + 2);
  const floor = 1.15 * Math.max(deepest, ...near);
  const end = samples.at(-1)[0];
  const x = (time) => width - 14 - ((end - time) / PROFILE_SPAN) * (width - 60);
  const y = (depth) => 34 + (depth / floor) * (height - 34);
  const depths = gridlines(0, floor, (floor * 26) / Math.max(40, height - 34));
  for (const depth of depths) path(pen, [[46, y(depth)], [width, y(depth)]], { stroke: GRID });
  const seabed = samples.map(([time, , bottom]) => [x(time), bottom === null ? height : y(bottom)]);
  path(pen, [[seabed[0][0], height], ...seabed, [x(end), height]], { fill: "#d9c9a8" });
  if (plan.max_depth !== null) {
    const limit = y(plan.max_depth);
    path(pen, [[46, limit], [width, limit]], { stroke: LIMIT, width: 2, dash: [7, 7] });
  }
  path(pen, samples.map(([time, depth]) => [x(time), y(depth)]), { stroke: TRACK, width: 3.5 });
  for (const depth of depths) if (y(depth) < height - 6) write(pen, `${depth}`, 38, y(depth) + 5, FAINT, "right");
  write(pen, "Depth, in metres, over the last three minutes", 8, 20, INK);
}
