# yaml-language-server: $schema=../schema.json
# A robot with a camera lives for as long as it finds chargers.
id: robot
title: Can a reservoir keep a robot charged?
evaluation: {blocks: 64, root_seed: 1}

conditions:
  reservoir: &robot
    node: falandays
    n_nodes: 100
    task: object_world
    body_options: {path: bodies/robot.toml}
    task_options:
      topology: torus
      outcome: survival_ticks
      objects:
        - name: charger
          count: 5
          appearance: {rgb: [0, 0.8, 0]}
          effects: {charge: 0.3}
          capacity: 1
          respawn: uniform
          delay: 20
  chance: {<<: *robot, node: null_random}
  development: {<<: *robot, evaluation: {blocks: 16, root_seed: 7}}
  evolved: {model: {operation: search, id: selected}}
  # A control: if it does as well with no sight, the search has only taught it to keep moving.
  blinded: {model: {operation: search, id: selected}, body_options: {overrides: {camera.range: 0.01}}}

operations:
  survival:
    benchmark: {cases: [{id: robot, conditions: [evolved, blinded, reservoir, chance], baseline: chance}]}
  speed:
    sweep: {target: reservoir, axes: [{parameter: body_options.wheels.max_speed, values: [0.3, 0.6, 1.2]}]}
  search:
    evolve:
      training: [development]
      heldout: [reservoir]
      run: {strategy: sepcma, iterations: 12, search_seed: 1, measure: raw_score,
            initialisation: {centre: composition, scale: 0.5}, options: {population: 12, reducer: mean}}
