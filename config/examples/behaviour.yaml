# yaml-language-server: $schema=../schema.json
# Two real rats, from their labs' visit lists, beside models. rats/README.md has the credits.
id: real_rats
title: Rats and Q-learners on spatial alternation
evaluation: {blocks: 16, root_seed: 1}

protocols:
  w_track: {control: w_alternation, sequence: [1, 2, 3], start: home, max_visits: 70}
  six_arm: {control: w_alternation, total_arms: 6, start: home, open_all_arms: true}

conditions:
  learner: {node: q_learning, task: maze, task_options: {protocol: w_track, sessions: 15}}
  reservoir:
    node: falandays
    n_nodes: 100
    task: maze
    task_options: {protocol: w_track, sessions: 15}

operations:
  w_track:
    behaviour:
      protocol: w_track
      visits: rats/wtrack_rat.csv
      conditions: [learner, reservoir]
  six_arm:
    behaviour:
      protocol: six_arm
      chance: {outbound: 0.5}  # Did it alternate, beyond knowing which three arms pay?
      visits: {files: rats/sixarm_rat.csv, keep: {poke: 1}, sequence_from: [left, home, right]}
