# yaml-language-server: $schema=../schema.json
# A node, a task, an analysis and a maze control from one plugin, in the built-in operations.
id: own_parts
title: Parts of our own
plugins: [own_parts.py]
evaluation: {blocks: 16, root_seed: 1}

protocols:
  no_return: {control: NoReturn, sequence: [1, 2, 3, 4], total_arms: 4, max_visits: 40}

conditions:
  units: {node: leaky_units, task: thermostat, n_nodes: 2}
  reservoir: {node: falandays, task: thermostat, n_nodes: 100}
  learner: {node: q_learning, task: maze, task_options: {protocol: no_return, sessions: 5}}

operations:
  comparison:
    benchmark: {cases: [{id: thermostat, conditions: [units, reservoir], baseline: reservoir}]}
  excursions:
    profile: {target: units, analyses: [excursion]}
  drifts:
    sweep: {target: units, axes: [{parameter: task_options.drift, values: [0.1, 0.2, 0.4]}]}
  lesions:
    ablate: {target: units, ablations: [no_memory]}
  learning:
    behaviour: {conditions: [learner]}
