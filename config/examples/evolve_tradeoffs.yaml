# yaml-language-server: $schema=../schema.json
# Evolve compartmental cells on two tasks at once. Near the zero genome they are silent and every
# candidate scores the same, so these searches start with a wide scale.
id: evolve_tradeoffs
title: Tracking against wall avoidance in compartmental cells
evaluation: {blocks: 4, root_seed: 7}

conditions:
  tracking: {node: compartmental_structured, task: tracking, n_nodes: 16}
  wall: {node: compartmental_structured, task: wall, n_nodes: 16}
  best_at_wall:
    model: {operation: front, id: pareto-0001}
    evaluation: {blocks: 32, root_seed: 4101}
  chance: {node: null_random, task: wall, evaluation: {blocks: 32, root_seed: 4101}}

operations:
  front:
    evolve:
      training: [wall, tracking]
      run:
        strategy: nsga2
        iterations: 8
        search_seed: 42
        initialisation: {centre: zero, scale: 2}
        options: {population: 24}
  archive:
    evolve:
      training: [wall, tracking]
      run:
        strategy: cmame
        iterations: 8
        search_seed: 42
        initialisation: {centre: zero, scale: 2}
        options: {quality_reducer: mean, bins: 8}
  new_seeds:
    benchmark: {cases: [{id: wall, conditions: [best_at_wall, chance], baseline: chance}]}
