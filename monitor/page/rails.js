// The graph is drawn as a railway: one stage a row, with its edges running down in lanes beside the
// rows. Unlike boxes and arrows, that fits any screen and leaves room for every figure.

// inRows orders stages so that each follows its writers, and a branch stays together.
function inRows(stages) {
  const placed = new Set();
  const weights = new Map();
  const readers = (stage) => stages.filter((s) => s.from.includes(stage.name));
  const depth = (stage) => {
    if (!weights.has(stage)) {
      weights.set(stage, 0);
      weights.set(stage, 1 + Math.max(0, ...readers(stage).map(depth)));
    }
    return weights.get(stage);
  };
  const rows = [];
  const place = (stage) => {
    if (placed.has(stage.name) || !stage.from.every((name) => placed.has(name))) return;
    placed.add(stage.name);
    rows.push(stage);
    // Short branches go first, so that the longest keeps its writer's lane.
    readers(stage).sort((a, b) => depth(a) - depth(b)).forEach(place);
  };
  stages.forEach(place);
  return rows;
}

// inLanes gives each row a lane that no edge passes through.
function inLanes(rows) {
  const lastReader = new Map(rows.flatMap((stage) => stage.from.map((name) => [name, stage.name])));
  const lanes = new Map();
  const taken = [];
  for (const stage of rows) {
    const ending = stage.from.filter((name) => lastReader.get(name) === stage.name).map((name) => lanes.get(name));
    const lane = ending.length ? Math.min(...ending) : [...taken, false].findIndex((is) => !is);
    for (const freed of ending) taken[freed] = false;
    taken[lane] = lastReader.has(stage.name);
    lanes.set(stage.name, lane);
  }
  return lanes;
}

// railPath leads down from a writer, across at the height of the edge's own line, and on to the reader.
function railPath(from, y, to) {
  if (from.x === to.x) return `M${from.x} ${from.y}V${to.y}`;
  const r = Math.min(8, Math.abs(to.x - from.x) / 2);
  const side = Math.sign(to.x - from.x) * r;
  return `M${from.x} ${from.y}V${y - r}q0 ${r} ${side} ${r}H${to.x - side}q${side} 0 ${side} ${r}V${to.y}`;
}
