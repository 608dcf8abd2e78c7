# The three lineages of the retention paper, with every other setting at its default.
format: 1
name: quick
seeds: [0]
generations: 6

lineages:
  terese: {retention: all}
  miri: {retention: "window:3"}
  katalin: {retention: "top:3"}

model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct

world:
  mode: persistent
