# yaml-language-server: $schema=../schema.json
# Eight agents on a torus, each with its own reservoir, with and without sight of each other.
id: flock
title: Does seeing each other align a group?
evaluation: {blocks: 64, root_seed: 1}

conditions:
  flock: &flock
    node: falandays
    n_nodes: 200
    task: torus
    n_agents: 8
    # Normalised rays would drive the network equally hard whoever is in sight.
    task_options: {outcome: polarization, norm_mode: raw}
  # `disable_vision` leaves a reservoir silent and still. This one is kept going by the rays' noise.
  noise_only: {<<: *flock, task_options: {outcome: polarization, norm_mode: raw, vision_range: 0.01}}
  foragers: {node: falandays, n_nodes: 200, task: forage}
  wanderers: {node: null_random, task: forage}

operations:
  alignment:
    benchmark: {cases: [{id: torus, conditions: [flock, noise_only], baseline: noise_only}]}
  blinding:
    ablate: {target: flock, ablations: [disable_vision]}
  dynamics:
    profile:
      target: flock
      analyses: [swarm_regime, agent_transfer_entropy, crossshift_null]
      options: {crossshift_null: {measure: swarm_regime.polarization}}
  foraging:
    benchmark: {cases: [{id: forage, conditions: [foragers, wanderers], baseline: wanderers}]}
