# Both hooks check a whole registry: the one in `args`, or else `source` in [tool.opdex].
- id: opdex-lint
  name: opdex lint
  description: Find faults in the docs of an operator library.
  entry: opdex lint
  language: python
  types_or: [python, toml, json]
  pass_filenames: false
  require_serial: true

- id: opdex-verify
  name: opdex verify
  description: Run each operator's examples, and hold its outputs against its docs.
  entry: opdex verify
  language: python
  types_or: [python, toml]
  pass_filenames: false
  require_serial: true
