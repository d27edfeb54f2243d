# The hooks use the locked tools that `make dev` installs, so they agree with `make lint`.
repos:
  - repo: local
    hooks:
      - { id: ruff-check, name: ruff check, entry: .venv/bin/ruff check --fix, language: system, types: [python] }
      - { id: ruff-format, name: ruff format, entry: .venv/bin/ruff format, language: system, types: [python] }
      - { id: djlint, name: djlint, entry: .venv/bin/djlint --reformat --lint, language: system, types: [html] }
      - id: frontend
        name: eslint, prettier and tsc
        entry: npm --prefix frontend run lint
        language: system
        files: ^frontend/
        pass_filenames: false
