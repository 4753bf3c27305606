- id: vjpgen-check
  name: vjpgen gen --check
  description: Prove the rules, and fail if a generated module is stale, edited, orphaned or not staged.
  entry: vjpgen gen --check --staged
  language: python
  pass_filenames: false
  always_run: true  # a file that was deleted matches no pattern
- id: vjpgen-gen
  name: vjpgen gen
  description: Prove the rules that changed, and bring the generated modules up to date.
  entry: vjpgen gen --staged
  language: python
  pass_filenames: false
  always_run: true
