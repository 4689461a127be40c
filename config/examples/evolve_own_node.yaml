# yaml-language-server: $schema=../schema.json
# Six independent searches on a node from a plugin, with the replicate as the unit.
id: evolve_own_node
plugins: [own_parts.py]
evaluation: {blocks: 32, root_seed: 4101}

conditions:
  development:
    node: leaky_units
    task: wall
    n_nodes: 4
    evaluation: {blocks: 16, root_seed: 7}
  winners: {model: {operation: search, id: selected, replicate: all}}
  unevolved: {node: leaky_units, task: wall, n_nodes: 4}

operations:
  search:
    evolve:
      training: [development]
      replicates: 6
      run:
        strategy: sepcma
        iterations: 8
        search_seed: 1
        measure: raw_score
        initialisation: {scale: 0.5}
        options: {reducer: mean}
  comparison:
    benchmark: {cases: [{id: wall, conditions: [winners, unevolved], baseline: unevolved}]}
