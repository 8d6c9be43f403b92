// The session, and calls to the public operations.
import { takesTokens } from './port.js';

/** @import { Results } from './types.js' */

// Unlike a cookie, this storage belongs to one port.
const sessionKey = 'meshbridge.session';
const replyBytes = 64_000;

/** A refused or failed call. Its kind is the server's, or "offline". */
export class Failure extends Error {
  /** @param {string} kind @param {string} message */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

export const session = () => localStorage.getItem(sessionKey) ?? '';
export const hasSession = () => session() !== '';

/** @param {string} method @param {string} path @param {string} secret @param {string} [body] */
async function request(method, path, secret, body) {
  const response = await fetch(path, { method, body, headers: { Authorization: `Bearer ${secret}`, 'Content-Type': 'application/json' } })
    .catch(() => { throw new Failure('offline', `The console does not answer. Is "meshbridge ${takesTokens ? 'serve' : 'ui'}" still running?`); });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ kind: 'internal', detail: `The console answered ${response.status}.` }));
  if (response.status === 401 && secret === session()) localStorage.removeItem(sessionKey);
  throw new Failure(problem.kind, problem.detail);
}

/** @param {string} link The secret of a one-time link. */
export async function signIn(link) {
  const response = await request('POST', '/session', link);
  localStorage.setItem(sessionKey, (await response.json()).session);
}

/** @param {string} token A bearer token, which is kept only if the node knows it. */
export async function signInWithToken(token) {
  await request('POST', '/v1/mesh_status', token, '{}');
  localStorage.setItem(sessionKey, token);
}

export async function signOut() {
  const ended = session();
  localStorage.removeItem(sessionKey);
  if (!takesTokens) await request('DELETE', '/session', ended);
}

/**
 * Calls an operation with JSON text, for content that must not be re-encoded.
 * @param {string} operation @param {string} json
 */
export const callRaw = (operation, json) => request('POST', `/v1/${operation}`, session(), json);

/**
 * Calls an operation. An argument that is null or empty text is left out.
 * @template {keyof Results} Operation
 * @param {Operation} operation @param {Record<string, unknown>} [input]
 * @returns {Promise<Results[Operation]>}
 */
export async function call(operation, input = {}) {
  const given = Object.entries(input).filter(([, value]) => value !== null && value !== '');
  return (await callRaw(operation, JSON.stringify(Object.fromEntries(given)))).json();
}

/**
 * Calls an operation that takes max_bytes, for a screenful.
 * @template {keyof Results} Operation
 * @param {Operation} operation @param {Record<string, unknown>} [input]
 */
export const read = (operation, input = {}) => call(operation, { max_bytes: replyBytes, ...input });
