# Adds samples of four public sets to the EliteReplay study. docs/sql.md says where they go.
#   winnow run --config elite_replay --config config/overrides/benchmarks.yaml
benchmarks:
  spider: {questions: 16, attempts: 8, max_new_tokens: 48}
  bird: {questions: 16, attempts: 8, max_new_tokens: 48}
  ambiqt: {questions: 16, attempts: 8, max_new_tokens: 48}
  math500: {questions: 16, attempts: 4, max_new_tokens: 64}
