# Each job's params hold a hash of its code, so neither a reworded rule nor a switch to
# --use-conda is a reason to compute it again.
rerun-triggers: [mtime, params, input]
rerun-incomplete: true
resources:
  gpu: 1
