# yaml-language-server: $schema=../schema.json
# The four-task comparison: one model against its nulls and references, task by task.
id: four_tasks
title: One reservoir on Tracking, Pong, CartPole and delayed cue
question: On which tasks does the homeostatic reservoir beat blind action, and how far is it from a hand-written rule?
limitations:
  - Tracking and Pong use settings that were chosen for them; the other two use the model's defaults.
  - This is one protocol. It gives no score across tasks, and leaves out the other six families.
  - The controllers for Tracking, Pong and CartPole read the true state of the world, which the reservoir cannot.

evaluation: {blocks: 32, root_seed: 4101}

conditions:
  tracking_reservoir: {preset: falandays_tracking}
  tracking_random: {node: null_random, task: tracking}
  tracking_controller: {node: reference, task: tracking}
  pong_reservoir: {preset: falandays_pong}
  pong_random: {node: null_random, task: pong}
  pong_controller: {node: reference, task: pong}
  cartpole_reservoir: {node: falandays, n_nodes: 200, task: cartpole_plank_easy}
  cartpole_random: {node: null_random, task: cartpole_plank_easy}
  cartpole_controller: {node: reference, task: cartpole_plank_easy}
  # A block is one wiring, and 32 trials of it.
  cue_reservoir:
    node: falandays
    n_nodes: 200
    task: delayed_cue
    evaluation: &cue {trials_per_block: 32, construction_scope: block}
  cue_random: {node: null_random, task: delayed_cue, evaluation: *cue}
  cue_oracle: {node: oracle, task: delayed_cue, evaluation: *cue}

operations:
  comparison:
    benchmark:
      cases:
        - {id: Tracking, conditions: [tracking_reservoir, tracking_controller, tracking_random], baseline: tracking_random}
        - {id: Pong, conditions: [pong_reservoir, pong_controller, pong_random], baseline: pong_random}
        - {id: CartPole, conditions: [cartpole_reservoir, cartpole_controller, cartpole_random], baseline: cartpole_random}
        - {id: Delayed cue, conditions: [cue_reservoir, cue_oracle, cue_random], baseline: cue_random}
