import { agents } from '../lib/agents.js';
import { call, Failure, read } from '../lib/api.js';
import { act } from '../lib/dialog.js';
import { h } from '../lib/dom.js';
import { when } from '../lib/format.js';
import { badge, button, code, empty, meta, page, panel, rows } from '../lib/parts.js';

/** @import { Child } from '../lib/dom.js' */
/** @import { Automation } from '../lib/types.js' */

/** @param {string} name @param {string} state @param {...Child} detail */
const door = (name, state, ...detail) => h('li', {}, h('div.title', {}, name, badge(state)), h('div.note', {}, ...detail));

/** A door that is not set up answers "unavailable". @template T @param {Promise<T>} reply */
const ifSetUp = (reply) => reply.catch((error) => {
  if (error instanceof Failure && error.kind === 'unavailable') return undefined;
  throw error;
});

/** @param {string | undefined} gateway */
const httpDoors = (gateway) => [['MCP over HTTP', '/mcp'], ['A2A', '/a2a'], ['REST, GraphQL and events', '/v1']].map(([name, path]) => (gateway
  ? door(name, 'open for calls', code(gateway + path))
  : door(name, 'closed', code('meshbridge serve'), ' opens it.')));

/** @param {Automation} job @param {boolean} runnable */
function jobRow(job, runnable) {
  const run = act(async () => ((await call('automation_run', { name: job.name })).changed ? 'It ran, and found changes.' : 'It ran, and nothing had changed.'));
  return h('li.split', { 'data-id': job.name },
    h('div', {},
      h('div.title', {}, job.name, badge(job.state)),
      job.description && h('p.note', {}, job.description),
      meta(badge(job.kind), h('span', {}, job.when), job.last_run && h('span', {}, 'ran ', when(job.last_run))),
      job.last_error && h('p', { class: job.state === 'ok' ? 'note' : 'problem' }, 'Failed ', when(job.last_error.time), `: ${job.last_error.problem} ${job.last_error.detail ?? ''}`)),
    runnable && job.when !== 'on arrival' && button('Run now', run));
}

export async function render() {
  const [{ gateway, blackboards = [], a2a_agents: remotes = [] }, { tokens }, jobs, manifold] = await Promise.all([call('node_metrics'), call('token_list'), ifSetUp(read('automation_list')), ifSetUp(call('manifold_status'))]);
  const addresses = agents.self.mesh.addresses ?? [];
  const hubs = manifold?.hubs ?? [];
  return page('Doors', 'The ways in and out of this agent, and what runs by itself.', null,
    h('div.columns', {},
      panel('Doors', null, h('ul.rows', {},
        door('MCP over stdio', 'open for calls', 'A host starts ', code('meshbridge mcp'), '; ', code('meshbridge setup'), ' tells it how.'),
        httpDoors(gateway),
        addresses.length > 0 ? door('Peers', 'open for calls', meta(addresses.map(code))) : door('Peers', 'closed', 'Inviting a machine opens it.'),
        hubs.map((hub) => door(`Manifold hub ${hub.label}`, hub.connected ? 'connected' : 'disconnected', hub.problem)),
        hubs.length === 0 && door('Manifold', 'closed', code('meshbridge serve --manifold URL'), ' joins a hub.'),
        blackboards.map((name) => door(`Blackboard ${name}`, name === 'local' ? 'open for calls' : 'configured', code(`meshbridge blackboard read --board ${name}`), ' reads it.')),
        blackboards.length === 0 && door('Blackboard', 'closed', code('meshbridge serve --blackboard HOST:PORT'), ' serves one.'),
        remotes.map((name) => door(`A2A agent ${name}`, 'configured', code(`meshbridge a2a agents ${name}`), ' reads its card.')),
        remotes.length === 0 && door('Other A2A agents', 'closed', 'Name those to call under ', code('a2a.agents'), ' in config.yaml.'))),
      h('div.stack', {},
        panel('Automations', null, rows(jobs?.automations ?? [], (job) => jobRow(job, true), empty('None is set up', ['Add one under ', code('automations'), ' in config.yaml, to turn a tool’s readings into facts.']))),
        panel('Sinks', null, rows(jobs?.sinks ?? [], (job) => jobRow(job, false), empty('None is set up', ['Add one under ', code('sinks'), ' in config.yaml, to send events on.']))),
        panel('Tokens', null, rows(tokens, (token) => h('li', {}, h('div.title', {}, token.name),
          meta(h('span', {}, `may ${token.role}`), h('span', {}, `sees ${token.sees}`), token.expires && h('span', {}, 'expires ', when(token.expires)))),
        empty('Nobody holds one', ['HTTP callers need one from ', code('meshbridge token create'), '.']))))));
}
