# Each job's params hold its inputs' names and a hash of its code, so neither a reworded rule
# nor a switch to --use-conda is a reason to compute it again.
rerun-triggers: [mtime, params]
rerun-incomplete: true
# The workflow takes a lock of its own, which a killed run does not leave behind.
nolock: true
