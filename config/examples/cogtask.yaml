# A reservoir on a cognitive task: its own answers, and what a linear decoder reads from it.
id: reservoir_decisions
evaluation: {blocks: 8, trials_per_block: 200, construction_scope: block, root_seed: 1}

conditions:
  reservoir: &task
    node: falandays
    n_nodes: 100
    task: cogtask
    task_options: {task: PerceptualDecisionMaking, options: {t_stimulus: 1 s}, dt: 20 ms}
  chance: {<<: *task, node: null_random}

operations:
  answers:
    benchmark: {cases: [{id: decision, conditions: [reservoir, chance], baseline: chance}]}
  decoded:
    profile:
      target: reservoir
      analyses: [probe_decodability]
      options: {probe_decodability: {fit_trials: 100, validation_trials: 40, evaluation_trials: 60}}
