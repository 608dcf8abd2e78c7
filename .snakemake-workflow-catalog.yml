usage:
  mandatory-flags:
    desc: >-
      Run it in a clone, since its rules import the package under src/. The default study needs no
      flag; --configfile config/<study>.yaml picks another.
    flags:
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: false  # the workflow writes a report of its own
