# Eight agents on a torus, each with its own reservoir, with and without sight of each other.
id: flock
title: Does seeing each other align a group?
evaluation: {blocks: 32, root_seed: 1}

conditions:
  flock: {node: falandays, n_nodes: 200, task: torus, n_agents: 8, task_options: {outcome: polarization}}
  foragers: {node: falandays, n_nodes: 200, task: forage}
  wanderers: {node: null_random, task: forage}

operations:
  vision:
    ablate: {target: flock, ablations: [disable_vision]}
  dynamics:
    profile:
      target: flock
      analyses: [swarm_regime, correlation_length, agent_transfer_entropy, crossshift_null]
      options: {crossshift_null: {measure: swarm_regime.polarization}}
  foraging:
    benchmark: {cases: [{id: forage, conditions: [foragers, wanderers], baseline: wanderers}]}
