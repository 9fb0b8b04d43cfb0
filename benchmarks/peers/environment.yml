# Peers without a build for Python 3.15. `make peers` creates this environment in .venv/peers.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - gensim>=4.4.0
  - numpy>=2.5.5
  - psutil>=7.2.2
  - pip
  - pip:
      - pygenten>=0.1.5
