# What the checks add to environment.yml, with the peers that tests and benchmarks compare with.
name: semaphone
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pip
  - gcc  # pyndl comes as source
  - geckodriver=0.37
  - hypothesis=6.170
  - mypy=2.3
  - pytest=9.1
  - pytest-xdist=3.8
  - ruff=0.16
  - r-car=3.1
  - r-emmeans=2.0
  - r-factominer=2.13
  - r-knitr=1.52
  - r-lintr=3.3
  - r-mumin=1.48
  - r-rmarkdown=2.32
  - r-roxygen2=8.1
  - r-testthat=3.3
  - pip:
      - import-linter==2.18.*
      - mtrf==2.1.*
      - playwright==1.66.*
      - praat-parselmouth==0.4.*
      - praatio==6.2.*
      - pyndl==1.2.*
      - selenium==4.*
