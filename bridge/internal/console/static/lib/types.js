// The parts of the operations' results that the page uses. /openapi.json has them in full.

/**
 * @typedef {{ next_cursor?: string, truncated?: boolean }} Paged
 * @typedef {{ id: string, name: string, project?: string }} Ref
 * @typedef {{ id: string, author: string, also_by?: string[], caller?: string, trust: number, standing: string, visibility: string, recorded: string, vote?: string }} Said
 * @typedef {{ id: string, audience: string }} Written
 *
 * @typedef {Said & { text: string }} Fact
 * @typedef {Said & { source: string, source_id: string, type: string, target: string, target_id: string }} Relation
 * @typedef {Said & Ref & { description: string, tags: string[] }} Described
 * @typedef {{ statement: string, kind: string, by: string, reason?: string }} Dispute
 * @typedef {Described & Paged & { facts: Fact[], relations: Relation[], incoming: Relation[], disputes?: Dispute[] }} Concept
 * @typedef {Said & { kind: string, name?: string, text: string, project?: string }} Found
 * @typedef {Found & { retired?: { id: string, by: string, time: string, reason?: string } }} Past
 * @typedef {Said & { timestamp: string, entry_type: string, content: string, thread?: string, linked_concepts?: Ref[], tags?: string[] }} Entry
 * @typedef {{ role: string, depth: number, says: string, quote?: string, id?: string, author?: string, trust?: number, standing?: string, time?: string }} Step
 *
 * @typedef {{ kind: string, id: string, title: string, detail?: string, from: string, trust: number, since: string, due?: string, action: string }} InboxItem
 * @typedef {{ yes: number, no: number, abstain: number, silent: number, total: number, needed: number }} Tally
 * @typedef {{ id: string, status: string, kind: string, title: string, author: string, trust: number, proposed: string, deadline: string, tally: Tally, seated: number, members: number }} Proposal
 * @typedef {{ did: string, weight: number }} Seat
 * @typedef {{ agent_id: string, vote: string, weight: number, mode?: string, person?: boolean, reason?: string }} Ballot
 * @typedef {Proposal & { description?: string, effects: string[], threshold: string, count: string, remarks?: string[], rivals?: string[], seats?: Seat[], votes?: Ballot[], double_votes?: { agent_id: string }[] }} Round
 * @typedef {Paged & { action: string, kind?: string, tags?: string[], context?: object, project?: string, reason?: string }} Action
 *
 * @typedef {{ id: string, title: string, status: string, priority: string, progress: { tasks: number, completed: number, percent: number } }} Goal
 * @typedef {{ id: string, goal_id: string, title: string, status: string, priority: string, deadline?: string, overdue?: boolean, blocked_by?: string[], holder?: { agent: string, contractor?: string }, progress?: number, created_by: string }} Task
 * @typedef {{ id: string, decision: string, confidence: number, category: string, stakes: string, date: string, outcome: string | null, lessons: string | null, author?: string }} Decision
 * @typedef {{ bucket: string, decisions: number, successRate: number, expectedRate: number }} Bucket
 *
 * @typedef {{ did: string, name?: string, status: string, trust: number, device?: boolean, same_home?: boolean, restriction?: string }} Member
 * @typedef {Member & { online?: boolean, in_sync?: boolean, to_receive?: number, to_send?: number, last_met?: string, problem?: string }} Peer
 * @typedef {Paged & { did: string, name: string, mode: string, peers: Peer[], records?: number, mesh: { weight: number, addresses?: string[], problems?: string[] } }} Status
 * @typedef {{ name: string, description?: string, kind: string, when: string, state: string, last_run?: string, last_error?: { time: string, problem: string, detail?: string } }} Automation
 */

/**
 * @typedef {{
 *   automation_list: { automations: Automation[], sinks?: Automation[] },
 *   automation_run: { changed: boolean },
 *   concept_get: Concept,
 *   concept_history: Paged & Ref & { history: Past[] },
 *   concept_list: Paged & { concepts: Described[] },
 *   concept_remember: Written,
 *   consensus_certificate: { certificate: { ballots: string[] } },
 *   consensus_list: Paged & { proposals: Proposal[] },
 *   consensus_propose: Written,
 *   consensus_roll: { total: number, needed: number, mode: string, agents: Seat[] },
 *   consensus_status: Round,
 *   consensus_verify: { status: string, tally: Tally, own_roll: boolean },
 *   consensus_vote: { status: string },
 *   consent_give: Written,
 *   consent_refuse: Written,
 *   consent_status: Action & { caller: string },
 *   cstp_get_calibration: { overall: { brierScore: number, accuracy: number, reviewedDecisions: number, interpretation: string } | null, byConfidenceBucket: Bucket[], recommendations: { message: string }[] },
 *   cstp_list_decisions: { decisions: Decision[], total: number, next_offset?: number },
 *   cstp_review_decision: Written,
 *   diary_read: Paged & { entries: Entry[] },
 *   diary_write: Written,
 *   ethics_status: Action & { teller: string, seated: number, needed: number, cautions?: string[] },
 *   ethics_vote: { your_ballot: string },
 *   explain: Paged & { id: string, kind: string, summary: string, steps: Step[] },
 *   goal_create: Written,
 *   goal_list: Paged & { goals: Goal[] },
 *   inbox: { count: number, items: InboxItem[] },
 *   iqp_query: Paged & { results: Found[], partial?: boolean },
 *   manifold_status: { hubs: { label: string, connected: boolean, problem?: string }[] },
 *   mesh_invite: { code: string, expires: string, addresses: string[] },
 *   mesh_members: { members: Member[] },
 *   mesh_status: Status,
 *   node_metrics: { gateway?: string, blackboards?: string[], a2a_agents?: string[] },
 *   record_erase: { erased: number, remaining?: number },
 *   record_retract: { disputed?: number },
 *   record_share: { widened?: number, narrowed?: number, held_back?: number, audience: string },
 *   task_claim: { status: string },
 *   task_create: Written,
 *   task_delegate: Written,
 *   task_edit: Written,
 *   task_get: Task & { description?: string, result?: string, history?: { time: string, author: string, text: string }[] },
 *   task_list: Paged & { tasks: Task[] },
 *   task_update: Written,
 *   token_list: { tokens: { name: string, role: string, sees: string, expires?: string }[] },
 *   trust_rate: Member,
 * }} Results
 */

export {};
