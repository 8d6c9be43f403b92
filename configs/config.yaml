# Every setting, at its default. Nothing here is needed to start.
# Copy this file to config.yaml in the home, or pass it to `meshbridge serve --config`.
# Flags outrank the environment, which outranks this file: see docs/configuration.md.

# A daemon that was started on demand leaves after this long with no client,
# unless it has a hub, an automation or a sink. 0 keeps it running.
idle_timeout: 10m

# false leaves the store's new files uncompressed, so that they can be searched for text.
compress: true

# debug, info, warn or error. The log never holds what was stored or searched for.
log_level: info
# text or json.
log_format: text

# `meshbridge mcp`, the stdio server.
mcp:
  # Any of core, memory, cstp, curate, admin and all.
  tools: [core]

# `meshbridge serve`: see docs/http.md and docs/access.md.
http:
  # An IP address; 0.0.0.0 is every interface. Beyond loopback it needs TLS, or plain.
  listen: 127.0.0.1
  # 0 picks a free port.
  port: 7457
  # What /mcp offers to a client that does not ask with ?tools=.
  tools: [core]
  # The largest request body, in MiB.
  max_body_mb: 4
  # The most requests to take from one caller. 0 is no limit.
  requests_per_second: 1000
  # Further names that requests may call the server by.
  # hosts: [memory.example.org]
  # The public address, if clients come through a proxy.
  # url: https://memory.example.org
  # PEM files, which are read again when they change. A relative path starts at the home.
  # tls_cert: tls/fullchain.pem
  # tls_key: tls/key.pem
  # Allow listening beyond loopback without TLS.
  plain: false

# Accept the JWTs of an OpenID Connect provider as bearer tokens. There is none without an issuer.
oidc:
  # issuer: https://login.example.org/realms/acme
  # The signer's keys, for an issuer that has no discovery document.
  # keys_url: https://login.example.org/keys.json
  # What a token must be for. By default, the server's own address or its /mcp.
  # audience: [meshbridge]
  # Where a token lists its scopes, groups or roles, such as groups or realm_access.roles.
  claim: scope
  # The values there that give each role. "*" is every valid token. By default nobody is an admin.
  read: ["meshbridge:read"]
  write: ["meshbridge:write"]
  vote: ["meshbridge:vote"]
  # admin: [platform-team]
  # The most private level that these callers may read.
  see: mesh

# Manifold hubs to register with: see docs/manifold.md. There are none without a url.
manifold:
  # One address, or a list.
  # url: ws://127.0.0.1:8768
  # The hub's HTTP API, if its ports are not the usual ones, and its key.
  # rest: http://127.0.0.1:8777
  # api_key: example-key
  # What unsigned tasks from there may do: read, write, vote or admin.
  allow: read
  # The most private level that they may read: public, mesh, trusted or private.
  see: public
  # Further hubs, each with the five settings above for itself.
  # hubs:
  #   lab: {url: "ws://lab.example.org:8768", allow: write}
  # The name on every hub. By default it is meshbridge, or the agent's own if --name gives one.
  # name: memory
  # What to advertise beside the operations.
  # capabilities: [aegis-vote]
  # Who may do more by signing a task, and whose vote counts in an escalation.
  # signers:
  #   0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf: {allow: write, see: mesh, validator: true}

# The rules by which this node votes on escalations: see docs/escalation.md.
screening:
  # Folders of rules. A relative path starts at the home.
  # rules: [screening]
  # Or the agent to pull them from, and the address that must sign them.
  # from: coordinator
  # signer: 0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf

# Hardcore blackboards: see docs/blackboard.md.
blackboard:
  # Serve one here.
  # listen: 127.0.0.1:8080
  # Let it listen beyond loopback, though it has no authentication.
  expose: false
  # The names by which other machines call it.
  # hosts: [desk.example.org]
  # Other boards that operations may use, by name.
  # remotes:
  #   lab: lab.example.org:8080

# A2A, in both directions: see docs/a2a.md.
a2a:
  # How long a finished task can be read.
  keep_tasks: 24h
  # Where push notifications may go: addresses, ranges or names, with or without a port. By default, nowhere.
  # push_allow: [127.0.0.1:9000, hooks.example.org]
  # The agents that this node may call, and to which tasks may be delegated as a2a:NAME.
  agents:
    # translator:
    #   url: https://translator.example.org
    #   token_file: ~/.secrets/translator
    #   signed_by: did:hmp:THE_REST_OF_ITS_DID

# The decision store: see docs/cstp.md. A relative path starts at the home.
cstp:
  # Folders of YAML guardrails, read before the home's own "guardrails".
  # guardrails: [~/team/guardrails]
  # Where MCP tools and tokens read and write bundle files.
  # bundles: bundles
  # Who sees a recorded decision, unless the call or its project says otherwise.
  # With mesh, every token sees the others' decisions, as on a CSTP server.
  visibility: private

# How this home's agents vote: see docs/votes.md.
vote:
  # ask leaves proposals in the inbox; rules and core answer them.
  mode: ask
  # Ask the mesh for a seat, as `serve --vote` does. Two or three equal seats need every vote.
  seat: false
  # The most private level in which rules count evidence. A vote can give it away.
  see: mesh
  # The first that holds decides. They replace the built-in ones.
  # rules:
  #   - {when: "proposer.trust >= 0.9", vote: yes, reason: I trust its proposer.}

# What this home adds to the mesh's ethics: see docs/ethics.md. A relative path starts at the home.
ethics:
  # YAML files of vendor rules, or folders of them. One that can't be read denies every action.
  # rules: [ethics.yaml]

# How the agents meet their peers: see docs/two-machines.md. With nothing here they listen on
# loopback until you invite or join, and contact no host unasked. Values that are not called
# a default are examples. "meshbridge status" shows a node's addresses in the form used here.
mesh:
  # Where to listen, in place of a port that the node picks and keeps.
  # listen: [/ip4/0.0.0.0/tcp/4001, /ip4/0.0.0.0/udp/4001/quic-v1]
  # Nodes to stay connected to. One that is not a member is only asked queries.
  # peers: [/dns/desk.example.org/tcp/4001/p2p/PEER_ID]
  # Nodes through which to look up members that have moved.
  # bootstrap: [/dns/relay.example.org/tcp/4001/p2p/PEER_ID]
  # Nodes that forward calls to this one, when it is behind NAT.
  # relays: [/dns/relay.example.org/tcp/4001/p2p/PEER_ID]
  # Be a relay and a bootstrap node, for members or anyone.
  # relay_for: members
  # Find members on the local network. By default, once the node listens beyond loopback.
  # mdns: false
  # What to tell other members about this node.
  # roles: [edge]
  # capabilities: [translation]
  # Hold only a part of the mesh. By default a node holds all that it may read.
  select:
    # projects: [github.com/acme/payroll]
    # tags: [wildfire]
    # The roots of a subgraph, and how many relations it reaches from them: 0 (the default) to 8.
    # concepts: [Fire Risk]
    # depth: 2
    # Only concepts and relations.
    # summary: true
  # Shared folders to sync through. A relative path starts at the home.
  # folders: [~/Shared/mesh]
  # The remaining values are the defaults. How often to sync the folders:
  # folder_interval: 10s
  # How often to compare digests with each peer.
  # heartbeat: 10s
  # The most requests to take from one member.
  # requests_per_second: 1000
  # The most to hold of any one other agent's records.
  # storage_quota: 1GiB

# Sources to read, and what to publish from each: see docs/automations.md. There are none by default.
automations:
  # weather:
  #   every: 30m
  #   http: {url: "http://192.168.1.30/now.json"}
  #   publish:
  #     concept: Garden weather
  #     facts: "It is {{temperature}} °C"
  #     visibility: mesh

tasks:
  # How long a holder may go without news, for tasks that set no lease_seconds.
  lease: 1h
  # How long a holder may be offline before its task moves on.
  offline_after: 5m

# A language model behind an OpenAI-compatible API: see docs/core.md. There is none by default.
core:
  # url: http://127.0.0.1:11434/v1
  # model: llama3.2
  # The key, if the server wants one, comes from a variable or a file.
  # key_env: OPENAI_API_KEY
  # key_file: core.key
  # The most private level that is sent to it.
  see: mesh
  timeout: 1m
  attempts: 3
  # Tried in order when the one above fails. Each takes url, model, key_env, key_file and timeout.
  # fallbacks:
  #   - url: http://127.0.0.1:8080/v1
  #     model: qwen3

# Where to send the events: see docs/sinks.md. There are none by default.
sinks:
  # archive:
  #   see: mesh
  #   webhook:
  #     url: https://hooks.example.org/meshbridge
  #     secret: ${file:archive.secret}

# Mesh settings for one agent, by its --name. Each key replaces the one above.
agents:
  # sensor:
  #   mesh:
  #     listen: [/ip4/0.0.0.0/tcp/4002]
  #     select: {summary: true}

# The visibility of writes that name none, by project.
#   keep:  remembered concepts, the diary, decisions and imports
#   share: published concepts
projects:
  # "-" stands for whatever has no project.
  "-":
    keep: private
    share: mesh
  # github.com/acme/payroll:
  #   share: trusted
