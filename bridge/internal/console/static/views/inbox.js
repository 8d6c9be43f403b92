import { agent, withNames } from '../lib/agents.js';
import { call, read } from '../lib/api.js';
import { ask, input, quote, select } from '../lib/dialog.js';
import { sidesOf } from '../lib/disputes.js';
import { h } from '../lib/dom.js';
import { capital, count, when, words } from '../lib/format.js';
import { badge, button, empty, filter, meta, page, particulars, trust } from '../lib/parts.js';
import { to } from '../lib/route.js';
import { ballots, choiceButtons, substance, tallyBar, voteButtons } from '../lib/votes.js';

/** @import { Child } from '../lib/dom.js' */
/** @import { Action, InboxItem } from '../lib/types.js' */
/** @typedef {{ evidence: Child, buttons?: Child }} Case */

const mostItems = 20;
// A person must see all of what they agree to.
const wholeAction = 4_000_000;
const principles = ['life_and_safety', 'transparency', 'user_sovereignty', 'dialogical_consent', 'cooperative_evolution', 'non_coercion'];

/** @param {Action} action @param {InboxItem} item @param {...[string, Child]} more */
const actionParticulars = (action, item, ...more) => particulars([
  ['Action', action.action !== item.title && action.action], ['Reason', action.reason], ['Kind', action.kind], ['Project', action.project],
  ['Involves', action.tags?.length ? action.tags.map((tag) => h('span.tag', {}, tag)) : null],
  ['Particulars', action.context && h('pre', {}, JSON.stringify(action.context, null, 2))],
  ...more]);

/** @param {InboxItem} item @returns {Promise<Case>} */
async function ballot({ id }) {
  const round = await read('consensus_status', { proposal_id: id });
  return {
    evidence: [...substance(round), tallyBar(round.tally), ballots(round)],
    buttons: [...voteButtons(round), h('a', { href: to('proposal', { id }) }, 'See the proposal')],
  };
}

/** @param {InboxItem} item @returns {Promise<Case>} */
async function blindBallot(item) {
  const round = await read('ethics_status', { round_id: item.id, max_bytes: wholeAction });
  return {
    evidence: actionParticulars(round, item, ['Blind round', ['Only its teller, ', agent(round.teller), `, sees your ballot. It needs ${round.needed} of ${count(round.seated, 'seat')}.`]],
      ['Caution', round.cautions?.join(' ')]),
    buttons: choiceButtons((vote, label) => ask({
      title: label,
      body: [quote(item.title), select('Ground, published without your name', 'principle', [['', 'None'], ...principles.map((name) => [name, capital(words(name))])])],
      confirm: label,
      run: async ({ principle }) => `Your ballot is ${(await call('ethics_vote', { round_id: item.id, vote, principle })).your_ballot}.`,
    })),
  };
}

/** @param {InboxItem} item @returns {Promise<Case>} */
async function consent(item) {
  const request = await read('consent_status', { consent_id: item.id, max_bytes: wholeAction });
  /** @param {'consent_give' | 'consent_refuse'} operation @param {string} label @param {string} said */
  const answer = (operation, label, said) => () => ask({
    title: label,
    body: [quote(request.action), input('Remark for whoever asked (optional)', 'remark')],
    confirm: label,
    run: ({ remark }) => call(operation, { consent_id: item.id, remark }).then(() => said),
  });
  return {
    evidence: actionParticulars(request, item, ['Asked by', request.caller]),
    buttons: [button('Give consent', answer('consent_give', 'Give consent', 'Consent is given.'), 'primary'), button('Refuse', answer('consent_refuse', 'Refuse', 'Consent is refused.'))],
  };
}

/** @param {InboxItem} item @param {string} view @returns {Case} */
const elsewhere = (item, view) => ({ evidence: h('p', {}, withNames(item.detail ?? '')), buttons: h('a.button', { href: to(view, { id: item.id }) }, `Open the ${view}`) });

/** @param {InboxItem} item @returns {Promise<Case>} */
async function caseOf(item) {
  switch (item.action) {
    case 'consensus_vote': return ballot(item);
    case 'ethics_vote': return blindBallot(item);
    case 'consent_give': return consent(item);
    case 'consensus_propose': return { evidence: await sidesOf(item.id) };
    case 'consensus_status': return elsewhere(item, 'proposal');
    default: return elsewhere(item, item.kind === 'task' ? 'task' : 'explain');
  }
}

/** One item that can't be read must not hide the rest. @param {InboxItem} item */
async function card(item) {
  const { evidence, buttons } = await caseOf(item).catch((error) => /** @type {Case} */ ({ evidence: h('p.problem', {}, error.message) }));
  return h('article.panel.case', { 'data-id': item.id },
    h('div.body', {},
      meta(badge(item.kind), agent(item.from), trust(item.trust), when(item.since), item.due && h('span', {}, 'due ', when(item.due))),
      h('h2', {}, item.title), evidence),
    buttons && h('div.verdict', {}, buttons));
}

/** @param {URLSearchParams} query */
export async function render(query) {
  const inbox = await read('inbox', { kind: query.get('kind') });
  const cards = await Promise.all(inbox.items.slice(0, mostItems).map(card));
  return page('Inbox', 'What waits for your word, soonest due first.', null,
    filter('Kind', 'kind', ['ballot', 'consent', 'dispute', 'task']),
    cards.length > 0 ? cards : h('div.panel', {}, empty('Nothing needs you', 'When an agent proposes something, asks for consent or disputes a fact, it appears here at once.')),
    inbox.count > cards.length && h('p.note', {}, `${inbox.count - cards.length} more will follow as you answer these.`));
}
