// Signs in, and then keeps the page showing the view that the address names.
import { Failure, hasSession, signIn, signInWithToken, signOut } from './lib/api.js';
import { agents } from './lib/agents.js';
import { ask, input } from './lib/dialog.js';
import { byId, h, swap } from './lib/dom.js';
import { changes, follow } from './lib/live.js';
import { empty } from './lib/parts.js';
import { takesTokens } from './lib/port.js';
import { currentRoute } from './lib/route.js';
import { setUpShell, showLinkState, showPlace, showSummary } from './lib/shell.js';

/**
 * @typedef {object} View
 * @property {(query: URLSearchParams) => Promise<HTMLElement>} render
 * @property {() => Promise<void>} [update] Takes in changes, for a view that must not be drawn afresh.
 * @property {() => void} [leave]
 */

/** @type {Map<string, () => Promise<View>>} */
const views = new Map(Object.entries({
  '': () => import('./views/overview.js'),
  search: () => import('./views/search.js'),
  concept: () => import('./views/concept.js'),
  graph: () => import('./views/graph.js'),
  inbox: () => import('./views/inbox.js'),
  proposals: () => import('./views/proposals.js'),
  proposal: () => import('./views/proposal.js'),
  work: () => import('./views/work.js'),
  task: () => import('./views/task.js'),
  diary: () => import('./views/diary.js'),
  decisions: () => import('./views/decisions.js'),
  mesh: () => import('./views/mesh.js'),
  doors: () => import('./views/doors.js'),
  explain: () => import('./views/explain.js'),
}));

// A peer going offline or a deadline passing is no event.
const pollMilliseconds = 10_000;
const leastRestMilliseconds = 300;

const main = byId('main');
/** @type {View | undefined} */
let shown;
/** Rises with each move to another address, so that a slow view can't land on a later one. */
let visit = 0;
let refreshing = false;
let stale = false;

/** @param {boolean} arriving Whether the address is new. */
async function draw(arriving) {
  const thisVisit = visit;
  const { name, query } = currentRoute();
  let view, content;
  try {
    [view] = await Promise.all([views.get(name)?.(), agents.load()]);
    if (thisVisit !== visit) return;
    void showSummary();
    if (!arriving && view === shown && view?.update) return await view.update();
    content = view ? await view.render(query) : h('div', {}, h('h1', {}, 'No such page'), empty('The address names no view', 'Choose one from the menu.'));
  } catch (error) {
    if (error instanceof Failure && error.kind === 'unauthenticated') return showSignedOut('This browser is no longer signed in.');
    // What is on the screen is still of use while the link is down.
    if (!arriving && error instanceof Failure && error.kind === 'offline') return;
    [view, content] = [undefined, failurePage(error)];
  }
  if (thisVisit !== visit) return;
  shown = view;
  swap(main, content, arriving);
  main.removeAttribute('aria-busy');
  document.title = `${main.querySelector('h1')?.textContent} · meshbridge`;
}

/** @param {unknown} error */
function failurePage(error) {
  const missing = error instanceof Failure && error.kind === 'not_found';
  return h('div', { role: 'alert' },
    h('h1', {}, missing ? 'Not here' : 'That did not work'),
    empty(error instanceof Error ? error.message : String(error), missing ? 'It may have been retracted or erased. Try a search.' : '',
      h('button', { onclick: arrive }, 'Try again')));
}

async function arrive() {
  if (location.hash.startsWith('#link=')) return location.reload();
  if (!hasSession()) return;
  const first = visit++ === 0;
  shown?.leave?.();
  shown = undefined;
  showPlace();
  main.setAttribute('aria-busy', 'true');
  await draw(true);
  scrollTo(0, 0);
  if (!first) main.focus({ preventScroll: true });
  refreshIfStale();
}

// A burst of changes costs one drawing at a time, and a slow view rests as long as it took.
function refreshIfStale() {
  if (!stale || refreshing || document.hidden || main.hasAttribute('aria-busy') || !hasSession()) return;
  [stale, refreshing] = [false, true];
  const started = performance.now();
  void draw(false).finally(() => setTimeout(() => {
    refreshing = false;
    refreshIfStale();
  }, Math.max(leastRestMilliseconds, performance.now() - started)));
}

function markStale() {
  stale = true;
  refreshIfStale();
}

/** @param {string} why */
function showSignedOut(why) {
  visit++;
  document.body.classList.add('signed-out');
  document.title = 'Sign in · meshbridge';
  for (const dialog of document.querySelectorAll('dialog')) dialog.remove();
  main.removeAttribute('aria-busy');
  main.replaceChildren(h('div.welcome', {},
    h('img', { src: '/icon.svg', alt: '', width: 48, height: 48 }),
    h('h1', {}, 'Sign in from your terminal'),
    h('p', {}, why),
    h('p', {}, 'Run ', h('code', {}, 'meshbridge ui'), ', or press Enter where it is running, and open the link that it prints.'),
    takesTokens && h('p', {}, 'Or stay on this port, with only the rights of a token from ', h('code', {}, 'meshbridge token create'), '.'),
    takesTokens && h('p', {}, h('button.primary', { onclick: askForToken }, 'Use a token'))));
}

function askForToken() {
  ask({
    title: 'Use a token',
    body: input('Token', 'token', { type: 'password', required: true }),
    confirm: 'Sign in',
    run: ({ token }) => signInWithToken(token).then(() => location.reload()),
  });
}

async function start() {
  addEventListener('hashchange', arrive);
  let why = 'This browser is not signed in.';
  const [, link] = location.hash.split('#link=');
  if (link) {
    history.replaceState(null, '', '#/');
    await signIn(link).catch((/** @type {Error} */ error) => { why = `Could not sign in: ${error.message}.`; });
  }
  setUpShell(() => signOut().finally(() => location.reload()));
  if (!hasSession()) return showSignedOut(why);
  changes.addEventListener('change', markStale);
  document.addEventListener('visibilitychange', refreshIfStale);
  addEventListener('storage', () => hasSession() || showSignedOut('Another tab has signed out.'));
  setInterval(markStale, pollMilliseconds);
  follow(showLinkState);
  await arrive();
}

await start();
