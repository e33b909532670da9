"use strict";
// A robot or a board on a canvas. Each stage is a function of (context, width, height, replay, step).

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const minus = (a, b) => a.map((value, k) => value - b[k]);
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const tinted = (colour, light) => `rgb(${colour.map((channel) => Math.min(255, channel * light))})`;

/** The two frames that a step lies between, and how far along it is. */
function between(replay, step) {
  const last = Math.ceil(replay.steps / replay.stride), k = Math.min(Math.floor(step / replay.stride), last - 1);
  const from = k * replay.stride, to = Math.min(from + replay.stride, replay.steps);
  return [k, Math.min((step - from) / (to - from), 1)];
}

function bodiesAt(replay, step, unit) {
  const [k, share] = between(replay, step), bodies = [];
  for (let row = 0; row < replay.poses.length; row += 7) {
    const [a, b] = [k, k + 1].map((frame) => replay.poses.slice(row, row + 7).map((values) => values[frame] / 1000));
    const side = Math.sign(a[3] * b[3] + dot(a.slice(4), b.slice(4))) || 1; // q and -q are one turn.
    const mixed = a.map((value, i) => value + share * ((i < 3 ? 1 : side) * b[i] - value));
    const size = Math.hypot(...mixed.slice(3)), origin = bodies[0]?.at ?? [0, 0, 0];
    bodies.push({ at: origin.map((value, i) => value + mixed[i] * unit), turn: mixed.slice(3).map((value) => value / size) });
  }
  return bodies;
}

function placed(shape, bodies) {
  if (shape.body < 0) return shape.points;
  const { at, turn: [w, ...axis] } = bodies[shape.body];
  return shape.points.map((point) => {
    const once = cross(axis, point), twice = cross(axis, once);
    return point.map((value, k) => at[k] + value + 2 * (w * once[k] + twice[k]));
  });
}

/** One view for all replays, so that sizes compare: from the side, from above, or from a corner. */
function camera({ scene, unit }, replays) {
  const moving = scene.shapes.filter((shape) => shape.body >= 0);
  const frames = replays.flatMap((replay) => Array.from({ length: 25 }, (_, k) => bodiesAt(replay, (k / 24) * replay.steps, unit)));
  const moves = (axis) => frames.some((bodies) => bodies.some((body, k) => Math.abs(body.at[axis] - frames[0][k].at[axis]) > unit / 200));
  const [turn, tilt] = !moves(1) ? [0, 0.16] : !moves(2) ? [0, 1.1] : [0.5, 0.4];
  const right = [Math.cos(turn), Math.sin(turn), 0];
  const up = [-Math.sin(turn) * Math.sin(tilt), Math.cos(turn) * Math.sin(tilt), Math.cos(tilt)];
  // It follows the first body over the ground, and upward too if that leaves the floor far behind.
  const leash = 4 * unit, ground = scene.floor ?? frames[0][0].at[2];
  const anchor = ([{ at }]) => [at[0], at[1], Math.min(Math.max(ground, at[2] - leash), at[2] + leash)];
  const seen = frames.flatMap((bodies) =>
    moving.flatMap((shape) => placed(shape, bodies).map((point) => [minus(point, anchor(bodies)), shape.radius])));
  const reach = (axis) => extent([0, ...seen.flatMap(([point, radius]) => [dot(point, axis) - radius, dot(point, axis) + radius])]);
  return { right, up, toward: cross(right, up), anchor, across: reach(right), high: reach(up) };
}

function robotStage(film, replays) {
  const { scene, unit } = film, view = camera(film, replays), [wide, tall] = [view.across, view.high].map(([a, b]) => b - a);
  return (context, width, height, replay, step) => {
    const bodies = bodiesAt(replay, step, unit), anchor = view.anchor(bodies);
    const zoom = Math.min((0.92 * width) / wide, (0.76 * height) / tall);
    const project = (point) => [
      width / 2 + zoom * (dot(minus(point, anchor), view.right) - view.across[0] - wide / 2),
      0.46 * height - zoom * (dot(minus(point, anchor), view.up) - view.high[0] - tall / 2),
    ];
    const trace = (points) => (context.beginPath(), points.forEach((point) => context.lineTo(...project(point))));
    const line = (points, radius, colour) => {
      trace([...points, points[0].map((value) => value + 1e-5)]);
      Object.assign(context, { lineWidth: Math.max(2 * radius * zoom, 1), strokeStyle: colour }).stroke();
    };
    const face = (points, colour) => {
      trace(points);
      context.closePath();
      Object.assign(context, { fillStyle: colour, strokeStyle: colour, lineWidth: 0.7 }).fill();
      context.stroke();
    };
    context.lineCap = context.lineJoin = "round";
    const parts = scene.shapes.map((shape) => ({ ...shape, points: placed(shape, bodies) }));
    if (scene.floor !== null) {
      floor(anchor, roundStep(Math.max(wide, tall) / 4), scene.floor, face);
      for (const { points, radius, faces } of parts.filter((part) => part.body >= 0)) {
        const flat = points.map(([x, y]) => [x, y, scene.floor]);
        if (radius) line(flat, radius * Math.max(view.up[1], 0.3), "#c3c9d1");
        for (const corners of faces) face(corners.map((k) => flat[k]), "#c3c9d1");
      }
    }
    // What is fixed to the world goes behind, so that no wall hides the robot.
    const depth = ({ points }) => points.reduce((sum, point) => sum + dot(point, view.toward), 0) / points.length;
    for (const { points, radius, faces, colour } of parts.sort((a, b) => (a.body >= 0) - (b.body >= 0) || depth(a) - depth(b))) {
      if (radius) [[radius + 0.8 / zoom, 0.5], [radius, 0.92], [radius * 0.5, 1.04]].forEach(([size, light]) => line(points, size, tinted(colour, light)));
      for (const corners of faces.map((each) => each.map((k) => points[k])).filter((each) => each.length > 2)) {
        const normal = cross(minus(corners[1], corners[0]), minus(corners[2], corners[0])), size = Math.hypot(...normal);
        if (dot(normal, view.toward) > 0) face(corners, tinted(colour, 0.72 + (0.3 * dot(normal, [-0.3, -0.5, 0.8])) / size));
      }
    }
    const gone = minus(bodies[0].at, bodiesAt(replay, 0, unit)[0].at);
    return `${Math.hypot(gone[0], gone[1]).toFixed(1)} m from the start`;
  };
}

/** Tiles that fade with distance. They are what shows that the robot moves. */
function floor(anchor, tile, z, face) {
  const [column, row] = anchor.map((value) => Math.round(value / tile));
  for (let i = column - 14; i < column + 14; i++) {
    for (let j = row - 6; j < row + 6; j++) {
      const far = Math.hypot((i + 0.5 - anchor[0] / tile) / 13, (j + 0.5 - anchor[1] / tile) / 5.5);
      const corners = [[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]].map(([x, y]) => [x * tile, y * tile, z]);
      if (far < 1) face(corners, tinted([246, 248, 250], 1 - ((i + j) % 2 ? 0.13 : 0.05) * (1 - far * far)));
    }
  }
}

const ARROWS = { up: [0, -1], down: [0, 1], left: [-1, 0], right: [1, 0] };
const CELLS = { hole: "#59616c", goal: "#bfe6d6", start: "#dcebf5" };
const MOST_CELLS = 14; // On a side. Of a larger board, the part around the agent is shown.

function boardStage({ board }) {
  const layers = board.layers.length || 1;
  const place = (state) => [Math.floor(state / layers) % board.columns, Math.floor(state / layers / board.columns)];
  return (context, width, height, replay, step, colour) => {
    const k = Math.min(Math.floor(step), replay.steps), here = place(replay.states[k]);
    const state = replay.states[Math.min(k, replay.steps - 1)]; // No policy acts after the last step.
    const whole = [board.columns, board.rows], shown = whole.map((count) => Math.min(count, MOST_CELLS));
    const first = here.map((at, axis) => Math.min(Math.max(at - (shown[axis] >> 1), 0), whole[axis] - shown[axis]));
    const side = Math.min((width - 8) / shown[0], (height - 8) / shown[1]);
    const centre = (cell) => cell.map((at, axis) => [width, height][axis] / 2 + (at - first[axis] + 0.5 - shown[axis] / 2) * side);
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineCap: "round", lineJoin: "round" });
    const stroke = (points, strokeStyle, lineWidth) => {
      context.beginPath();
      points.forEach((point) => context.lineTo(...point));
      Object.assign(context, { strokeStyle, lineWidth }).stroke();
    };
    const visited = new Set(replay.states.slice(0, k + 1).map((each) => Math.floor(each / layers)));
    for (let shownCell = 0; shownCell < shown[0] * shown[1]; shownCell++) {
      const at = [first[0] + (shownCell % shown[0]), first[1] + Math.floor(shownCell / shown[0])], [x, y] = centre(at);
      const cell = at[1] * board.columns + at[0], mark = board.marks[cell], box = [x - side / 2 + 1, y - side / 2 + 1, side - 2, side - 2];
      Object.assign(context, { fillStyle: CELLS[mark] ?? "white" }).fillRect(...box);
      if (visited.has(cell)) Object.assign(context, { fillStyle: colour, globalAlpha: 0.2 }).fillRect(...box);
      context.globalAlpha = 1;
      if (board.walls.includes(cell)) stroke([[x + side / 2, y - side / 2], [x + side / 2, y + side / 2]], INK, 3);
      Object.assign(context, { fillStyle: mark === "hole" ? "white" : QUIET, font: `${Math.min(side / 4, 11)}px system-ui` });
      if (mark && side > 28) context.fillText(mark, x, y - side * 0.35);
      const move = board.moves[replay.policy[cell * layers + (state % layers)]], [dx, dy] = (ARROWS[move] ?? [0, 0]).map((d) => d * side * 0.2);
      if (!move || mark === "hole" || mark === "goal") continue;
      stroke([[x - dx, y - dy], [x + dx + 0.01, y + dy]], INK, dx || dy ? 1.4 : side / 6);
      stroke([[x + 0.3 * dx - 0.6 * dy, y + 0.3 * dy - 0.6 * dx], [x + dx, y + dy], [x + 0.3 * dx + 0.6 * dy, y + 0.3 * dy + 0.6 * dx]], INK, 1.4);
    }
    context.beginPath();
    context.arc(...centre(here), side * 0.33, 0, 2 * Math.PI);
    Object.assign(context, { strokeStyle: colour, lineWidth: Math.max(side / 10, 2) }).stroke();
    return [`row ${here[1]}, column ${here[0]}`, board.layers[state % layers]].filter(Boolean).join(", ");
  };
}
