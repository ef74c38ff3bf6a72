// Whatever comes from the pipeline is set as text, never as markup.

const byId = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

let status = null; // the latest that has come
let shape = ''; // the stages and edges that the rows were built for
let rows = new Map(); // by the stage's name
let chosen = '';
let watching = new AbortController();

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function makeSVG(tag, attributes) {
  const element = document.createElementNS(byId('rails').namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// fill leaves alone what is unchanged, so that a selection lasts and a screen reader stays quiet.
function fill(element, ...children) {
  const next = element.cloneNode(false);
  next.append(...children.filter(Boolean));
  if (!next.isEqualNode(element)) element.replaceChildren(...next.childNodes);
}

function get(path, signal) {
  const url = new URL(path, location.href);
  url.username = url.password = ''; // fetch refuses them, and the browser has kept them
  return fetch(url, {signal});
}

async function untilVisible() {
  while (document.hidden) await new Promise((wake) => document.addEventListener('visibilitychange', wake, {once: true}));
}

const count = (n, one, many) => `${n.toLocaleString('en')} ${n === 1 ? one : many}`;
const rate = (fps) => `${fps.toFixed(fps < 99.95 ? 1 : 0)} fps`;
const millis = (ms) => (ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${ms.toFixed(ms < 0.995 ? 2 : ms < 99.95 ? 1 : 0)} ms`);
const spread = (s) => `${millis(s.p50)} median, ${millis(s.p99)} p99`;
const isWell = (state) => state === 'running' || state === 'ended';
const own = (object, name) => (Object.hasOwn(object, name) ? object[name] : undefined);

function edgeOf(from, to) {
  const i = status.stats.edges.findIndex((e) => e.from === from && e.to === to);
  return i < 0 ? null : {...status.stats.edges[i], recent: status.recent.edges[i]};
}

function makeLine(tag, className) {
  const cells = Object.fromEntries(['what', 'rate', 'time', 'drops'].map((name) => [name, make('span', name)]));
  return {element: make(tag, `line ${className}`, ...Object.values(cells)), ...cells};
}

function build() {
  const focused = document.activeElement.dataset?.stage;
  const stages = inRows(status.stages);
  const lanes = inLanes(stages);
  rows = new Map(stages.map(({name, from}) => {
    const edges = new Map(from.map((writer) => [writer, makeLine('div', 'edge')]));
    const line = makeLine('button', 'stage');
    Object.assign(line.element, {type: 'button'}).dataset.stage = name;
    const error = make('p', 'error');
    const item = make('li', '', ...[...edges.values()].map((e) => e.element), line.element, error);
    item.addEventListener('click', () => choose(name));
    return [name, {item, line, edges, error, lane: lanes.get(name)}];
  }));
  byId('stages').replaceChildren(...[...rows.values()].map((row) => row.item));
  rows.get(focused)?.line.element.focus({preventScroll: true});
}

function drop(total, recent, reason) {
  const perSecond = recent / status.recent.seconds;
  const now = recent ? ` (${perSecond.toFixed(perSecond < 10 ? 1 : 0)}/s)` : '';
  return make('span', recent ? 'drop now' : 'drop', `${total.toLocaleString('en')} ${reason}${now}`);
}

const copies = (n) => make('span', n ? 'copies some' : 'copies', n ? count(n, 'copy', 'copies') : 'no copy');

function showEdge(line, from, e) {
  const writer = make('span', 'from', 'from ', make('b', '', from));
  writer.title = from;
  line.kind = !e ? 'unplanned' : e.fused ? 'fused' : e.memory;
  line.idle = !e?.recent.fps;
  if (!e || e.fused) {
    fill(line.what, writer, make('span', `tag ${line.kind}`, e ? 'fused' : 'no plan yet'), e && copies(0));
  } else {
    fill(line.what, writer, make('span', `tag ${e.memory}`, e.memory), make('span', 'via', e.via), copies(e.copies_per_frame));
  }
  fill(line.rate, e && rate(e.recent.fps));
  fill(line.time, !line.idle && e.recent.wait_ms.max && `+${millis(e.recent.wait_ms.p50)}`);
  fill(line.drops, ...Object.entries(e?.dropped_by ?? {}).map(([why, n]) => drop(n, e.recent.dropped_by[why], why)));
}

function showStage(stage) {
  const row = rows.get(stage.name);
  const total = own(status.stats.stages, stage.name);
  const recent = own(status.recent.stages, stage.name);
  if (!row || !total) return; // a reload has come in between
  row.state = total.state;
  fill(row.line.what,
    make('b', 'name', stage.name),
    total.state !== 'running' && make('span', `pill ${total.state}`, total.state),
    make('span', 'type', [stage.type, stage.format?.split(' ', 2).join(' ')].filter(Boolean).join(' · ')),
    stage.copies_per_frame && copies(stage.copies_per_frame),
    total.errors && make('span', 'errors', count(total.errors, 'error', 'errors')));
  fill(row.line.rate, rate(recent.fps));
  fill(row.line.time, recent.fps && millis(recent.latency_ms.p50));
  fill(row.line.drops, total.driver_dropped && drop(total.driver_dropped, recent.driver_dropped, 'by the driver'));
  fill(row.error, !isWell(total.state) && total.error);
  for (const [from, line] of row.edges) showEdge(line, from, edgeOf(from, stage.name));
}

function drawRails() {
  const lanes = 1 + Math.max(0, ...[...rows.values()].map((row) => row.lane));
  const width = byId('track').clientWidth;
  const pitch = Math.min(width < 600 ? 12 : 22, width / 5 / lanes);
  byId('graph').style.setProperty('--rails', `${Math.round(30 + (lanes - 1) * pitch + 6)}px`);
  const top = byId('track').getBoundingClientRect().top;
  const level = (line) => {
    const box = line.what.firstChild?.getBoundingClientRect() ?? line.element.getBoundingClientRect();
    return Math.round(box.top - top + Math.min(box.height, 22) / 2);
  };
  const stop = (row) => ({x: Math.round(18 + row.lane * pitch), y: level(row.line)});
  const paths = [];
  const dots = [];
  for (const [name, row] of rows) {
    const to = stop(row);
    for (const [from, line] of row.edges) {
      // The longer of two edges that share a lane lies below the shorter.
      const d = railPath(stop(rows.get(from)), level(line), to);
      paths.unshift(makeSVG('path', {d, class: `${line.kind}${line.idle ? ' idle' : ''}`}));
    }
    dots.push(makeSVG('circle', {cx: to.x, cy: to.y, r: name === chosen ? 7 : 5.5, class: row.state}));
  }
  fill(byId('rails'), ...paths, ...dots);
}

function showFacts() {
  const stage = status?.stages.find((s) => s.name === chosen);
  const total = stage && own(status.stats.stages, chosen);
  if (!total) return fill(byId('facts'));
  const recent = own(status.recent.stages, chosen);
  const facts = [
    ['State', [total.state, total.errors && `after ${count(total.errors, 'error', 'errors')}`].filter(Boolean).join(', ')],
    ['Latest error', total.error],
    ['Frames', `${total.frames.toLocaleString('en')}, now ${rate(recent.fps)}`],
    ['Latency', recent.fps && spread(recent.latency_ms)],
    ['Busy', recent.fps && spread(recent.busy_ms)],
    ['Previews', total.preview_copies && `${count(total.preview_copies, 'copy', 'copies')} so far`],
    ['Plan', ...(stage.notes ?? [])],
  ];
  for (const e of stage.from.map((from) => edgeOf(from, chosen)).filter(Boolean)) {
    facts.push([`From ${e.from}`,
      e.fused ? e.format : `${e.format} in ${e.memory} memory, via ${e.via}`,
      e.queue && `a queue of ${e.queue}, ${e.on_full}`,
      e.recent.wait_ms.max && `waits ${spread(e.recent.wait_ms)}`,
      e.copies && `${count(e.copies, 'copy', 'copies')} so far, ${(e.copied_bytes / 2 ** 20).toFixed(1)} MiB`,
      e.skipped && `${e.skipped.toLocaleString('en')} skipped by its when`,
      e.note]);
  }
  fill(byId('facts'), ...facts.filter((fact) => fact.slice(1).some(Boolean)).map(([name, ...lines]) =>
    make('div', '', make('dt', '', name), make('dd', '', ...lines.filter(Boolean).map((text) => make('p', '', text))))));
}

function showHealth(kind, text) {
  byId('health').className = `pill ${kind}`;
  fill(byId('health'), text);
  document.body.classList.toggle('gone', kind === 'gone');
  document.title = `${kind === 'running' ? '' : `(${text}) `}${byId('name').textContent}`;
}

function show() {
  const next = JSON.stringify(status.stages.map((s) => [s.name, s.from]));
  const rebuilt = next !== shape;
  shape = next;
  if (rebuilt) build();
  fill(byId('name'), status.name || 'eglpipe');
  fill(byId('machine'), status.stats.backend === 'cuda' ? `cuda · ${status.device}` : status.stats.backend);
  const states = Object.values(status.stats.stages).map((s) => s.state);
  const troubles = [...new Set(states.filter((state) => !isWell(state)))];
  if (troubles.length) {
    const kind = troubles.find((state) => state === 'hung' || state === 'disabled') ?? troubles[0];
    showHealth(kind, troubles.map((state) => `${states.filter((s) => s === state).length} ${state}`).join(', '));
  } else if (states.includes('running')) {
    showHealth('running', 'running');
  } else {
    showHealth('ended', 'ended');
  }
  holdingStill(rows.get(chosen)?.line.element, () => {
    status.stages.forEach(showStage);
    showChoice();
  });
  if (rebuilt) rows.get(chosen)?.line.element.scrollIntoView({block: 'nearest'});
}

// holdingStill keeps an element where it is on the screen, while the rows above it grow or shrink.
function holdingStill(element, change) {
  const before = element?.getBoundingClientRect().top;
  change();
  const moved = element?.getBoundingClientRect().top - before;
  if (moved && scrollY > 0 && before > 0 && before < innerHeight) scrollBy(0, moved);
}

function showChoice() {
  for (const [name, row] of rows) {
    row.item.classList.toggle('chosen', name === chosen);
    row.line.element.setAttribute('aria-pressed', name === chosen);
  }
  showFacts();
  drawRails();
}

async function follow() {
  let lost = null;
  for (;; await sleep(1000)) {
    await untilVisible();
    try {
      const reply = await get('status.json', AbortSignal.timeout(5000));
      if (!reply.ok) {
        showHealth('gone', reply.status === 401 ? 'the token is refused; load the page again' : `refused with status ${reply.status}`);
        continue;
      }
      status = await reply.json();
    } catch {
      lost ??= new Date();
      showHealth('gone', `no answer since ${lost.toLocaleTimeString()}; trying again`);
      continue;
    }
    lost = null;
    show();
  }
}

// watch asks for one picture after another, so a slow link gets fewer of them and never old ones.
async function watch(name, signal) {
  const canvas = byId('picture');
  while (!signal.aborted) {
    await untilVisible();
    let reason = '';
    try {
      const reply = await get(`preview/${encodeURIComponent(name)}`, AbortSignal.any([signal, AbortSignal.timeout(10000)]));
      if (reply.ok) {
        const picture = await createImageBitmap(await reply.blob());
        signal.throwIfAborted();
        Object.assign(canvas, {width: picture.width, height: picture.height, hidden: false}).getContext('2d').drawImage(picture, 0, 0);
        picture.close();
        fill(byId('caption'), reply.headers.get('Eglpipe-Caption'));
      } else {
        reason = await reply.text();
      }
    } catch {
      reason = 'no picture: the pipeline does not answer';
    }
    if (signal.aborted) return;
    fill(byId('reason'), reason);
    if (reason) await sleep(250);
  }
}

function choose(name) {
  if (name === chosen) return;
  chosen = name;
  history.replaceState(null, '', name ? `#${name}` : location.pathname);
  watching.abort();
  watching = new AbortController();
  document.body.classList.toggle('looking', name !== '');
  byId('hint').hidden = name !== '';
  byId('chosen').hidden = name === '';
  byId('picture').hidden = true;
  fill(byId('title'), name);
  fill(byId('caption'));
  fill(byId('reason'), 'waiting for a frame');
  showChoice();
  rows.get(name)?.line.element.scrollIntoView({block: 'nearest'});
  if (name) watch(name, watching.signal);
}

function closePanel() {
  rows.get(chosen)?.line.element.focus();
  choose('');
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === 'Escape') return closePanel();
  const buttons = [...rows.values()].map((row) => row.line.element);
  const at = buttons.indexOf(document.activeElement);
  const to = {ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: buttons.length - 1}[event.key];
  if (buttons[to] && !byId('panel').contains(document.activeElement)) {
    event.preventDefault();
    buttons[to].focus();
  }
}

byId('close').addEventListener('click', closePanel);
document.addEventListener('keydown', onKey);
addEventListener('resize', drawRails);
addEventListener('hashchange', () => choose(location.hash.slice(1)));
choose(location.hash.slice(1));
follow();
