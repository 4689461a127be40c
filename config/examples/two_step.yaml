# yaml-language-server: $schema=../schema.json
# Agents as the subjects of `choices`. Their rules are known, so the fits can be checked.
id: two_step_agents
title: Two agents on the two-step task
question: Do the fits find the rule that each agent follows?
evaluation: {blocks: 3, trials_per_block: 5}  # three subjects, with five sessions each

conditions:
  stayer: &session
    node: win_stay
    task: cogtask
    task_options: {task: TwoStep, trials: 500}
  learner: {<<: *session, node: q_learning, parameters: {alpha: 0.3, beta: 4}}

operations:
  rules:
    choices:
      conditions: [stayer, learner]
      options: [left, right]
      by: common
      outcome: port
      models: [win_stay, q_learning, model_based]
