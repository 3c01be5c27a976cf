# The native tools that ./dev installs. Python packages are in pyproject.toml.
name: laksa-hls
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - verilator>=5.036
  - yosys
  - ccache
  - cxx-compiler
  - make
