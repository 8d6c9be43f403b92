// A person's tour of the console, on an agent that has one peer.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { after, afterEach, test } from 'node:test';
import { call, complaintsOf, launch, start, views, visit } from './browser.js';

const markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>';

const [browser, ui] = await Promise.all([launch(), start('--name', 'me', 'ui', '--no-open')]);
const context = await browser.newContext();
const page = await context.newPage();
// Without the page's polling, only the event stream can bring a change.
await page.addInitScript('setInterval = () => 0');
const complaints = complaintsOf(page);
const main = page.getByRole('main');
const dialog = page.getByRole('dialog');

after(async () => {
  await browser.close();
  assert.equal(await ui.stop(), 0);
});
afterEach(() => assert.deepEqual(complaints.splice(0), []));

/** @param {string} name @param {import('playwright-core').Locator} [within] */
const press = (name, within = main) => within.getByRole('button', { name, exact: true }).first().click();

/** @param {string} name */
async function confirm(name) {
  await press(name, dialog);
  await dialog.waitFor({ state: 'detached' });
}

/** @param {string} text */
const shows = (text) => main.getByText(text).first().waitFor();

test('a link signs in once, and leaves the address bar', async () => {
  await page.goto(ui.url);
  await page.getByText('Live', { exact: true }).waitFor();
  assert.doesNotMatch(page.url(), /link/);
  const other = await browser.newPage();
  await other.goto(ui.url);
  await other.getByText('this link has been used').waitFor();
  await other.goto(await ui.another());
  await other.getByRole('heading', { name: 'Overview' }).waitFor();
  await other.getByRole('button', { name: 'Sign out' }).click();
  await other.getByRole('heading', { name: 'Sign in from your terminal' }).waitFor();
  await other.close();
});

test('each view of an empty agent says what to do', async () => {
  for (const view of views) {
    await visit(page, view);
    assert.ok(await main.locator('.empty p').count() > 0, view);
  }
});

test("a peer's write arrives by the stream, and its markup stays text", async () => {
  await visit(page, 'search');
  const { id } = await call('peer', 'concept_publish', {
    name: markup, description: markup, facts: [`fact ${markup}`], tags: ['<b>tag</b>'], relations: [{ type: '<i>is</i>', target: 'Login' }],
  });
  await main.getByRole('link', { name: markup }).waitFor();
  await shows('<b>tag</b>');
  for (const view of ['', 'diary', 'search?q=onerror', 'graph', `concept?id=${id}`, `concept?id=${id}&part=history`, `explain?id=${id}`]) {
    await visit(page, view);
    await shows(markup);
    assert.equal(await main.locator('img, script, b, i').count(), 0, view);
  }
});

test('search leads to a concept, whose fact is corrected and erased', async () => {
  await call('me', 'concept_remember', { name: 'Tokens', facts: ['they expire after 15 minutes'] });
  await page.keyboard.press('/');
  await page.keyboard.type('when do they expire\n');
  const result = main.getByRole('listitem').filter({ hasText: '15 minutes' }).first();
  assert.match(await result.innerText(), /me you.*trust 1\.00.*private/s);
  await result.getByRole('link', { name: 'Tokens' }).click();
  await press('Correct');
  await dialog.getByLabel('What is true').fill('they expire after an hour');
  await confirm('Correct');
  await press('Erase', main.getByRole('listitem').filter({ hasText: 'after an hour' }));
  await confirm('Erase');
  await shows('No facts on this page');
  assert.doesNotMatch(JSON.stringify(await call('me', 'concept_history', { concept: 'Tokens' })), /an hour/);
});

test('the graph expands and filters', async () => {
  await call('me', 'concept_publish', { name: 'Web', relations: [{ type: 'depends-on', target: 'Api' }] });
  await call('me', 'concept_publish', { name: 'Api', relations: [{ type: 'uses', target: 'Database' }] });
  await visit(page, 'graph?id=Web');
  await shows('2 concepts');
  await press('Api');
  await shows('3 concepts');
  await press('uses');
  await shows('2 concepts');
});

test('a vote in the inbox is cast in person, and gives a certificate', async () => {
  await visit(page, 'inbox');
  const { id } = await call('peer', 'consensus_propose', { kind: 'question', title: 'Ship on Friday' });
  await press('Vote yes');
  await confirm('Vote yes');
  const { status, votes } = await call('me', 'consensus_status', { proposal_id: id });
  assert.deepEqual([status, votes[0].person], ['accepted', true]);
  await visit(page, `proposal?id=${id}`);
  await press('Check it');
  await dialog.getByText('the proposal was accepted').waitFor();
  await confirm('Done');
});

test('consent is given and refused', async () => {
  await visit(page, 'inbox');
  for (const [label, outcome] of [['Give consent', 'given'], ['Refuse', 'refused']]) {
    const { id } = await call('me', 'consent_request', { action: `Write to the customers (${outcome})`, context: { recipients: 38 } });
    const card = main.getByRole('article').filter({ hasText: outcome });
    await card.getByText('"recipients": 38').waitFor();
    await press(label, card);
    await confirm(label);
    assert.equal((await call('me', 'consent_status', { consent_id: id })).status, outcome);
  }
});

test('a blind round takes a ballot', async () => {
  const { action_id: action } = await call('me', 'ethics_check', { action: 'Film the square', tags: ['surveillance'] });
  await call('me', 'ethics_propose', { action_id: action });
  await shows('Only its teller');
  await press('Vote no');
  await dialog.getByLabel('Ground').selectOption('user_sovereignty');
  await confirm('Vote no');
  await shows('Nothing needs you');
});

test('a fact is remembered, shared, retracted and restored', async () => {
  await visit(page, '');
  await press('Remember something');
  await dialog.getByLabel('Concept').fill('Café & co?');
  await dialog.getByLabel('Fact').fill('opens at nine');
  await confirm('Save');
  const fact = main.getByRole('listitem').filter({ hasText: 'opens at nine' });
  await press('Visibility', fact);
  await dialog.getByLabel('Who sees it').selectOption('mesh');
  await confirm('Change');
  await fact.getByText('mesh', { exact: true }).waitFor();
  await press('Retract', fact);
  await confirm('Retract');
  await shows('No facts on this page');
  await main.getByRole('link', { name: 'History' }).click();
  await press('Restore');
  await page.getByText('Restored.').waitFor();
  assert.equal((await call('me', 'concept_get', { concept: 'Café & co?' })).facts[0].text, 'opens at nine');
});

test('a goal gets a task, which is claimed and done', async () => {
  await visit(page, 'work');
  for (const [opening, title, closing] of [['Set a goal', 'Release', 'Set the goal'], ['Add a task', 'Write the notes', 'Add the task']]) {
    await press(opening);
    await dialog.getByLabel('Title').fill(title);
    await confirm(closing);
  }
  await main.getByRole('link', { name: 'Write the notes' }).click();
  await press('Claim');
  await press('Report');
  await confirm('Report');
  await visit(page, 'work');
  await shows('1 of 1 task done');
});

test('a peer is rated, and a machine invited', async () => {
  await visit(page, 'mesh');
  await press('Rate');
  await dialog.getByLabel('Trust').fill('0.55');
  await confirm('Rate');
  await shows('trust 0.55');
  await press('Invite a machine');
  await dialog.getByLabel('name or address').fill('127.0.0.1');
  await press('Make a code', dialog);
  await page.getByText('meshbridge join ').waitFor();
  await confirm('Done');
});

test('a bundle goes out and comes back with its signature', async () => {
  await call('me', 'cstp_record_decision', { decision: 'Use Postgres', confidence: 0.8 });
  await visit(page, 'decisions');
  const [saved] = await Promise.all([page.waitForEvent('download'), press('Export a bundle')]);
  await press('Import a bundle');
  const buffer = Buffer.concat([Buffer.from('\uFEFF'), await readFile(await saved.path())]);
  await dialog.getByLabel('Bundle file').setInputFiles({ name: 'bundle.json', mimeType: 'application/json', buffer });
  await confirm('Import');
  await page.getByText('skipped 1. The bundle is verified').waitFor();
});

test('the page carries on when serve takes over from the daemon', async () => {
  await visit(page, 'doors');
  const serve = await start('--name', 'me', 'serve', '--port', '0', '--blackboard', '127.0.0.1:0');
  try {
    await call('me', 'diary_write', { content: 'served' });
    await shows(`${serve.url}/mcp`);
    await shows('Blackboard local');
    await shows('Other A2A agents');
  } finally {
    await serve.stop();
  }
});

test("another site in the same browser can't read, post or frame", async () => {
  const site = createServer((_, response) => response.setHeader('Content-Type', 'text/html').end('<p>elsewhere')).listen(0, '127.0.0.1');
  await once(site, 'listening');
  const other = await context.newPage();
  await other.goto(`http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (site.address()).port}`);
  site.close();
  const framing = other.waitForEvent('console', (message) => message.text().includes('frame-ancestors'));
  const outcome = await other.evaluate(async (origin) => {
    document.body.append(Object.assign(document.createElement('iframe'), { src: origin }));
    await fetch(`${origin}/v1/diary_write`, { method: 'POST', mode: 'no-cors', credentials: 'include', body: '{"content": "planted"}' }).catch(() => {});
    const read = await fetch(`${origin}/v1/concept_list`, { method: 'POST', credentials: 'include' }).then(() => 'read', () => 'refused');
    return [read, localStorage.length, document.cookie];
  }, new URL(ui.url).origin);
  await framing;
  await other.close();
  assert.deepEqual(outcome, ['refused', 0, '']);
  assert.doesNotMatch(JSON.stringify(await call('me', 'diary_read')), /planted/);
});

test("serve has the page at its root, with a token's rights", async () => {
  await call('me', 'concept_remember', { name: 'Strongbox', facts: ['the strongbox is private'] });
  await call('me', 'concept_publish', { name: 'Noticeboard', facts: ['the strongbox has been moved'] });
  const { token } = await call('me', 'token_create', { role: 'read' });
  const serve = await start('--name', 'me', 'serve', '--port', '0');
  const visitor = await browser.newPage();
  try {
    await visitor.goto(serve.url);
    await visitor.getByRole('button', { name: 'Use a token' }).click();
    for (const attempt of ['mb_wrong', token]) {
      await visitor.getByRole('textbox', { name: 'Token' }).fill(attempt);
      await visitor.getByRole('button', { name: 'Sign in' }).click();
      if (attempt !== token) await visitor.locator('dialog .problem', { hasText: /token/ }).waitFor();
    }
    await visitor.getByRole('heading', { name: 'Overview' }).waitFor();
    await visitor.getByText('Live', { exact: true }).waitFor();
    await visit(visitor, 'search?q=strongbox');
    assert.match(await visitor.getByRole('main').innerText(), /has been moved/);
    assert.doesNotMatch(await visitor.getByRole('main').innerText(), /is private/);
    await visitor.getByRole('button', { name: 'Sign out' }).click();
    await visitor.getByRole('button', { name: 'Use a token' }).waitFor();
  } finally {
    await visitor.close();
    assert.equal(await serve.stop(), 0);
  }
});

test("the demo's views fit a phone, and its dispute can be settled", async () => {
  const demo = await start('demo', '--keep', '--no-open');
  try {
    await page.setViewportSize({ width: 375, height: 700 });
    await page.goto(demo.url);
    await page.getByRole('heading', { name: 'Overview' }).waitFor();
    for (const view of views) {
      await visit(page, view);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${view} is too wide`);
    }
    await visit(page, 'inbox?kind=dispute');
    await press('Keep this', main.locator('.side', { hasText: '1,500 litres' }));
    await confirm('Put it to the vote');
    await main.getByText('accepted', { exact: true }).waitFor();
    await visit(page, 'concept?id=Water Supply');
    assert.doesNotMatch(await main.innerText(), /4,000|disputed/);
    await page.goto('about:blank');
  } finally {
    assert.equal(await demo.stop(), 0);
  }
});
