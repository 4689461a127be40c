# yaml-language-server: $schema=../schema.json
# Data sets of cognitive trials: from the library, written out here, and from a Python file.
id: cognitive_trials
title: Three data sets for training networks

plugins: [oddball.py]

tasks:
  same_or_not:
    inputs: {fixation: 1, stimulus: 8}
    outputs: {fixation: 1, choice: 2}
    variables:
      a: {choice: 8}
      shift: {choice: [0, 0, 2, 4]}
      b: {expr: "(a + shift) % 8"}
      answer: {expr: "1 + (a != b)"}
    phases:
      - {name: sample, duration: 500 ms, inputs: {fixation: 1, stimulus: {one_hot: a}}, noise: {stimulus: 0.5}}
      - {name: delay, duration: [200 ms, 1.5 s], inputs: {fixation: 1}}
      - {name: test, duration: 500 ms, inputs: {stimulus: {one_hot: b}}, label: answer}

operations:
  motion:
    trials:
      task: PerceptualDecisionMaking
      options: {coherences: [0, 0.4, 0.8, 1.6, 3.2, 6.4], t_fixation: [100 ms, 400 ms]}
      dt: 20 ms
      count: {train: 4000, test: 1000}
  comparison:
    trials: {task: same_or_not, dt: 20 ms, count: {train: 2000, test: 500}}
  oddball:
    trials: {task: Oddball, options: {tones: 6}, dt: 20 ms, count: 2000}
