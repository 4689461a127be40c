# yaml-language-server: $schema=../schema.json
# Compares the model of own_model.py with a built-in one, on two simulated learners.
id: own_model
plugins: [own_model.py]
conditions:
  learner:
    node: q_learning
    parameters: {alpha: 0.3}
    task: cogtask
    task_options: {task: TwoArmedBandit, trials: 300}
    evaluation: {blocks: 2, trials_per_block: 20}
operations:
  habits:
    choices:
      conditions: [learner]
      models: [{habit: {window: [1, 5]}}, q_learning]
