# yaml-language-server: $schema=../schema.json
# Evolve a reservoir to recall a cue. Which nodes give which answer is part of the wiring, so what
# is found holds for the one wiring that it was found on.
id: evolve_memory
title: Does recall that was evolved on one wiring hold on new ones?
evaluation: {blocks: 32, trials_per_block: 16, root_seed: 4101}

conditions:
  development:
    node: falandays
    task: delayed_cue
    n_nodes: 100
    evaluation: {blocks: 4, root_seed: 7, construction_scope: evaluation, topology_seed: 1}
  same_wiring:
    node: falandays
    task: delayed_cue
    n_nodes: 100
    evaluation: {construction_scope: evaluation, topology_seed: 1}
  new_wirings:
    node: falandays
    task: delayed_cue
    n_nodes: 100
    evaluation: {construction_scope: block}

operations:
  search:
    evolve:
      training: [development]
      heldout: [same_wiring, new_wirings]
      run:
        strategy: sepcma
        iterations: 15
        search_seed: 42
        measure: raw_score
        initialisation: {centre: zero, scale: 1.5}
        options: {population: 32, reducer: mean}
