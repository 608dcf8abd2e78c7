"""Look at the replies themselves, failures included, to explain what a verdict found.

`traits` describes one episode's text, and `measures` sums the traits of a generation. `symptoms`
finds replies that have degenerated. `changes` lists the phrases, answers, steps and tasks that
moved between two spans of a run, and `illustrate` adds those and the examples to a diagnosis.
"""
