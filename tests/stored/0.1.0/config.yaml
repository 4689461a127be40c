format_version: 1
id: sample
version: 1.0.0
title: Samples of the stored formats
limitations:
  - Everything here is simulated, and far too small to show anything.

conditions:
  development:
    node: falandays
    task: wall
    n_nodes: 20
    evaluation: {blocks: 2, horizon: 220, root_seed: 18446744073709551615}
  new_seeds:
    node: falandays
    task: wall
    n_nodes: 20
    evaluation: {blocks: 3, horizon: 220, root_seed: 2}

tasks:
  side:
    inputs: {fixation: 1, cue: 2}
    outputs: {fixation: 1, choice: 2}
    variables: {side: {choice: 2}, answer: {expr: "1 + side"}}
    phases:
      - {name: cue, duration: 100 ms, inputs: {fixation: 1, cue: {one_hot: side}}, noise: {cue: 0.5}}
      - {name: delay, duration: [100 ms, 400 ms], inputs: {fixation: 1}}
      - {name: response, duration: 100 ms, label: answer}

protocols:
  w_track: {control: w_alternation, sequence: [1, 2, 3], start: home, max_visits: 8}
rigs:
  bench: {device: simulated}
subjects:
  virtual: {rig: bench}
schedule:
  - {sessions: 1, protocol: w_track}

operations:
  search:
    evolve:
      training: [development]
      heldout: [new_seeds]
      run:
        strategy: sepcma
        iterations: 2
        search_seed: 42
        measure: raw_score
        initialisation: {centre: composition, scale: 0.5}
        options: {population: 4, reducer: mean}
  data:
    trials: {task: side, dt: 100 ms, seed: 0, count: {train: 4, test: 2}}
  network:
    train: {task: side, dt: 100 ms, network: {kind: rate, units: 4, tau: 200 ms}, steps: 200, learning_rate: 0.05, held_out: 8, checkpoint_every: 100}

execution: {reports: []}
