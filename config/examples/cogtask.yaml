# yaml-language-server: $schema=../schema.json
# A reservoir on a cognitive task: its own answers, and what a linear decoder reads from it.
id: reservoir_directions
evaluation: {blocks: 8, trials_per_block: 200, construction_scope: block, root_seed: 1}

conditions:
  reservoir: &task
    node: falandays
    n_nodes: 100
    task: cogtask
    task_options: {task: ImmediateDirectionClassification, options: {noise_sigma: 0.5}, dt: 20 ms}
  chance: {<<: *task, node: null_random}
  decoded: {<<: *task, evaluation: {scoring: decoder}}

operations:
  answers:
    benchmark: {cases: [{id: direction, conditions: [reservoir, chance], baseline: chance}]}
  input_weight:
    sweep: {target: decoded, axes: [{parameter: input_weight, values: [0, 0.5, 2]}]}
