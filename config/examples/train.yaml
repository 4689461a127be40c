# yaml-language-server: $schema=../schema.json
id: train
title: Recurrent networks on cognitive tasks
question: Does a rate network's accuracy rise with coherence, and can one GRU learn two tasks?

operations:
  motion:
    train:
      task: PerceptualDecisionMaking
      options: {t_stimulus: 1 s, coherences: [0, 0.8, 1.6, 3.2, 6.4, 12.8]}
      network: {kind: rate, units: 64, tau: 100 ms}
      steps: 600
      seeds: [0, 1, 2]
  two_tasks:
    train:
      task:
        - {task: DelayMatchSample, options: {t_delay: [200 ms, 800 ms]}}
        - DelayDirectionReproduction
      network: {kind: gru, units: 48}
      steps: 400
