# yaml-language-server: $schema=../schema.json
# A robot with a camera lives for as long as it finds chargers.
id: robot
title: Does a reservoir use its sight to keep a robot charged?
evaluation: {blocks: 64, root_seed: 1}

conditions:
  reservoir: &robot
    node: falandays
    n_nodes: 100
    task: object_world
    body_options: {path: bodies/robot.toml}
    task_options:
      topology: torus
      # With so few chargers in so much room, a robot seldom runs into one by luck.
      space_size: 30
      outcome: survival_ticks
      objects:
        - name: charger
          count: 3
          radius: 1
          appearance: {rgb: [0, 0.8, 0]}
          effects: {charge: 0.6}
          capacity: 1
          respawn: uniform
          delay: 1
  chance: {<<: *robot, node: null_random}
  development: {<<: *robot, evaluation: {blocks: 16, root_seed: 7}}
  evolved: {model: {operation: search, id: selected}}
  # Two controls for a search that only teaches it to keep moving: the same model with a dark
  # camera, and a blind robot that drives straight on at full speed.
  blinded: {model: {operation: search, id: selected}, body_options: {overrides: {camera.exposure: 1.0e-9}}}
  runner: {<<: *robot, node: null_rate, parameters: {target_rate: 1}}

operations:
  survival:
    benchmark: {cases: [{id: robot, conditions: [evolved, blinded, runner, reservoir, chance], baseline: evolved}]}
  speed:
    sweep: {target: evolved, axes: [{parameter: body_options.wheels.max_speed, values: [0.15, 0.3, 0.6]}]}
  search:
    evolve:
      training: [development]
      heldout: [reservoir]
      run: {strategy: sepcma, iterations: 12, search_seed: 1, measure: raw_score,
            initialisation: {centre: composition, scale: 0.5}, options: {population: 12, reducer: mean}}
