# An agent that votes by its own rules:
#
#   meshbridge serve --config examples/voting/config.yaml
#   meshbridge consensus propose "Fire Risk" -d "The chance that dry brush ignites" --wait 10s
#
# The first rule that holds decides. What no rule answers waits in "meshbridge inbox".
vote:
  mode: rules
  seat: true
  rules:
    - when: graph.contradicts > 0
      vote: no
      reason: Our own observations say otherwise.
    - when: proposal.kind == "concept" && proposal.description == ""
      vote: no
      reason: A shared concept needs a definition.
    - when: proposal.kind == "concept" && proposer.trust >= 0.7
      vote: yes
      confidence: 0.8
      reason: It is defined, by an agent that I trust.
    - when: proposal.kind == "hypothesis" && graph.supports >= 2
      vote: yes
      reason: Two statements by others support it.
