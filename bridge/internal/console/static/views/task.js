import { agent, agents, markOf, nameOf, withNames } from '../lib/agents.js';
import { call, read } from '../lib/api.js';
import { act, ask, quote, select, textarea } from '../lib/dialog.js';
import { h } from '../lib/dom.js';
import { when } from '../lib/format.js';
import { badge, button, empty, meta, page, panel, particulars, progress, rows } from '../lib/parts.js';
import { to } from '../lib/route.js';

/** @import { Task } from '../lib/types.js' */

/** @param {Task} task */
const delegate = (task) => ask({
  title: 'Delegate',
  body: [quote(task.title), select('To', 'assignee', [['', 'The best agent online'],
    ...[...agents.members.values()].filter((member) => member.status === 'member').map(({ did }) => [did, `${nameOf(did)} (${markOf(did)})`])])],
  confirm: 'Delegate',
  run: ({ assignee }) => call('task_delegate', { task_id: task.id, assignee }).then(() => 'Delegated.'),
});

/** @param {Task} task */
const report = (task) => ask({
  title: 'Report on the task',
  body: [quote(task.title), select('It is', 'status', [['completed', 'Done'], ['in-progress', 'In progress'], ['failed', 'Failed'], ['released', 'Given back']]), textarea('Note (optional)', 'note')],
  confirm: 'Report',
  run: (answers) => call('task_update', { task_id: task.id, ...answers }).then(() => 'Reported.'),
});

/** @param {Task} task */
function buttonsFor(task) {
  /** @param {string} label @param {string} status */
  const edit = (label, status) => button(label, () => ask({
    title: label, body: quote(task.title), confirm: label, run: () => call('task_edit', { task_id: task.id, status }).then(() => undefined),
  }));
  const claim = act(async () => `Your claim is ${(await call('task_claim', { task_id: task.id })).status}.`);
  if (task.status !== 'proposed' && task.status !== 'in-progress') return [edit('Reopen', 'proposed')];
  return [
    edit('Cancel the task', 'cancelled'), button('Delegate', () => delegate(task)),
    task.holder?.agent === agents.self.did ? button('Report', () => report(task), 'primary') : !task.holder && button('Claim', claim, 'primary'),
  ];
}

/** @param {URLSearchParams} query */
export async function render(query) {
  const task = await read('task_get', { task_id: query.get('id') });
  return page(task.title, task.description, buttonsFor(task),
    meta(badge(task.status), badge(task.priority), task.overdue && badge('overdue'),
      h('a', { href: to('work', { goal: task.goal_id }) }, 'Its goal'), h('a', { href: to('explain', { id: task.id }) }, 'Explain')),
    h('div.columns', {},
      panel('Task', null, h('div.body', {}, particulars([
        ['Set by', agent(task.created_by)],
        ['Held by', task.holder ? task.holder.contractor ?? agent(task.holder.agent) : 'Nobody'],
        ['Progress', task.status === 'in-progress' && progress((task.progress ?? 0) / 100, 'Progress')],
        ['Deadline', task.deadline && when(task.deadline)],
        ['Waits for', task.blocked_by && meta(task.blocked_by.map((id) => h('a', { href: to('task', { id }) }, id.slice(0, 8))))],
        ['Result', task.result],
      ]))),
      panel('History', null, rows(task.history ?? [], (step) => h('li', {}, h('p', {}, withNames(step.text)), meta(agent(step.author), when(step.time))),
        empty('Nothing has happened to it', 'Claim it, or delegate it to an agent.')))));
}
