# yaml-language-server: $schema=../schema.json
# One 200-node network through all 64 cells of the capacity probes. More blocks are more wirings.
id: capacities
question: What does the reservoir remember, and does it act on it?
conditions:
  reservoir: {preset: falandays_tracking}
operations:
  atlas:
    atlas: {conditions: [reservoir], cells: all}
