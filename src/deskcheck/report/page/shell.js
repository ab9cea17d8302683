// The screens, the address that names one, and where its data comes from. The viewer fetches that
// from its server, and the report answers from what is embedded in it.

const LIVE = DATA.live;
const PULSE_MS = 1500;
const SCREENS = new Map();
const OFFLINE = new Map();
let knownRuns = [];
let visit = { watchers: new Set(), keys: {} }; // all that ends when the screen is left

/**
 * `show(root, params, loaded)` draws it. What `load(params)` fetches comes in while the last screen is
 * still up. A screen with a `place` has a tab, if `offered(run)`, and any other lights that of `under`.
 */
const screen = (name, how) => (LIVE || !how.live) && SCREENS.set(name, how);
const offline = (name, reply) => OFFLINE.set(name, reply);

// The address

function queryOf(params) {
  const given = Object.entries(params).filter(([, value]) => value !== undefined);
  return new URLSearchParams(given.map(([name, value]) => [name, value ?? ""])).toString();
}

function here() {
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const params = Object.fromEntries(new URLSearchParams(query));
  return { screen: name || (LIVE ? "runs" : "results"), params: { ...params, run: (LIVE && params.run) || knownRuns[0]?.run } };
}

function href(name, params = {}) {
  const query = queryOf({ ...params, run: LIVE ? (params.run ?? here().params.run) : undefined });
  return `#/${name}${query && `?${query}`}`;
}

const answersHref = (filter) => href("answers", filter);

function go(name, params, { replace = false } = {}) {
  keepScroll();
  history[replace ? "replaceState" : "pushState"](null, "", href(name, params));
  return route();
}

/** Edits the address with no redraw. With `push`, Back undoes the edit. */
function remember(changes, { push = false } = {}) {
  const { screen: name, params } = here();
  keepScroll();
  history[push ? "pushState" : "replaceState"](history.state, "", href(name, { ...params, ...changes }));
}

function keepScroll() {
  if (document.body.dataset.ready && history.state?.top !== scrollY) history.replaceState({ top: scrollY }, "");
}

// Data

async function fetched(path, options) {
  const reply = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The viewer's server does not answer. Is `deskcheck view` still running?");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

const api = async (name, params = {}) => (LIVE ? fetched(`${name}?${queryOf(params)}`) : OFFLINE.get(name)(params));
const post = (name, params) =>
  fetched(name, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(params) });

/**
 * Gives a function that asks an endpoint, and draws its reply unless that is the same as the last.
 * A request that a later one overtakes ends with that one, so that its caller finds a reply drawn.
 */
function asker(name, draw) {
  let latest, drawn;
  return (params) => {
    const arrived = (reply) => {
      if (mine !== latest) return latest;
      const text = JSON.stringify([params, reply]);
      if (text !== drawn) {
        drawn = text;
        draw(reply);
      }
      return reply;
    };
    const mine = (latest = api(name, params).then(arrived, (error) => {
      drawn = undefined;
      throw error;
    }));
    return mine;
  };
}

/** Draws the reply now and whenever it changes. If `params` is a function, call the result when they do. */
async function watch(name, params, draw) {
  const ask = asker(name, draw);
  const again = () => ask(typeof params === "function" ? params() : params);
  visit.watchers.add(again);
  await again();
  return again;
}

const askForRuns = asker("store", (runs) => {
  const first = !knownRuns.length;
  knownRuns = runs;
  if (first) route();
  else drawBar();
});

function complain(text) {
  byId("trouble").hidden = !text;
  byId("trouble").textContent = text ?? "";
}

/** `seen` is the version of the store that the screen was asked for at. */
async function keepUp(seen) {
  for (; ; await new Promise((wake) => setTimeout(wake, PULSE_MS))) {
    try {
      if (document.hidden) continue;
      const { version, trouble } = await api("pulse");
      complain(trouble);
      if (version === seen || trouble) continue;
      await askForRuns({});
      // A screen has already said what is wrong with a request of its own.
      for (const again of visit.watchers) await again().catch(() => {});
      seen = version;
    } catch (error) {
      seen = undefined;
      complain(error.message);
    }
  }
}

// Screens

const currentRun = () => knownRuns.find((one) => one.run === here().params.run);
const problemNote = (error) => el("p", { className: "caution", role: "alert" }, error.message);

function drawBar() {
  const { screen: name, params } = here();
  const run = currentRun();
  const tabs = [...SCREENS].filter(([, how]) => run && how.place !== undefined && (how.offered?.(run) ?? true));
  const lit = SCREENS.get(name)?.under?.(params) ?? name;
  fill(byId("tabs"), tabs.sort(([, a], [, b]) => a.place - b.place).map(([to, { title }]) =>
    el("a", { href: href(to), ariaCurrent: to === lit ? "page" : null }, title)));
  const label = (one) => (one ? `${one.name} · ${one.run.slice(0, 6)}` : "choose one");
  const choose = (one) => one && go(lit, { run: one.run });
  const choice = chooser("run", distinct([...knownRuns, run]), run, label, choose);
  replaceControls(byId("run-choice"), [LIVE && knownRuns.length > 0 && choice]);
}

function emptyStore(root) {
  root.append(el("h1", {}, "This store has no runs"),
    el("p", {}, "Start one with ", mono("deskcheck run"), ".", LIVE && " It will appear here."));
}

async function route() {
  const { screen: name, params } = here();
  const mine = (visit = { watchers: new Set(), keys: {} });
  const top = history.state?.top;
  const root = el("div", { className: `screen-${SCREENS.has(name) ? name : "none"}` });
  const put = () => {
    fill(byId("screen"), root);
    scrollTo(0, 0);
    drawBar();
  };
  delete document.body.dataset.ready;
  try {
    const how = knownRuns.length ? SCREENS.get(name) : { show: emptyStore };
    if (!how) throw new Error(`There is no screen “${name}” here.`);
    if (knownRuns.length && !currentRun()) throw new Error(`The store has no run “${params.run}”.`);
    if (LIVE && knownRuns.length) remember({}); // names the run, so that a newer one moves nobody
    const loaded = await how.load?.(params);
    if (visit !== mine) return;
    put();
    if (LIVE) document.title = [how.title, currentRun()?.name, "deskcheck"].filter(Boolean).join(" · ");
    await how.show(root, params, loaded);
  } catch (error) {
    if (visit !== mine) return;
    if (!root.isConnected) put();
    root.append(problemNote(error));
    visit.watchers.add(route); // a sweep may yet store what is missing
  }
  if (visit !== mine) return;
  if (top !== undefined) scrollTo(0, top);
  document.body.dataset.ready = name;
}

/** For as long as the screen is up. They do nothing while a field has the keyboard. */
const onKeys = (actions) => Object.assign(visit.keys, actions);

function pressed(event) {
  const typing = event.target.matches("select, textarea, input:not([type=range])");
  const pressing = event.key === "Enter" && event.target.matches("a, button, summary");
  const held = event.altKey || event.ctrlKey || event.metaKey;
  if (typing || pressing || held || !Object.hasOwn(visit.keys, event.key)) return;
  event.preventDefault();
  visit.keys[event.key](event);
}

/** A browser may refuse storage to a file, and then nothing is kept between visits. */
function preference(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(`deskcheck.${name}`, value);
    return localStorage.getItem(`deskcheck.${name}`);
  } catch {
    return value;
  }
}
