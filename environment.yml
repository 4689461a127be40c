# Python and Quarto come from conda-forge; everything else is pinned in requirements.txt.
name: trialflow
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12.15
  - quarto=1.9.38
  - pip
  - pip:
      - -r requirements.txt
      - -e .
