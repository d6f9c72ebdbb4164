site_name: coev
use_directory_urls: false # So that the site opens from disk, with no server.
strict: true
exclude_docs: "*.py"
hooks: [docs/hooks.py]
validation:
  omitted_files: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            show_signature_annotations: true
            line_length: 90
            members_order: source
            inherited_members: true
            filters: ["!^_"]

nav:
  - index.md
  - tutorial.md
  - How-to guides:
      - training.md
      - processes.md
      - gpu.md
      - curriculum.md
      - networks.md
      - agents.md
      - benchmark.md
      - programs.md
      - matches.md
      - equilibria.md
      - populations.md
      - watching.md
      - own-game.md
      - compiled-game.md
      - teams.md
      - extending.md
      - own-loop.md
      - export.md
      - sweeps.md
      - slurm.md
      - offline.md
      - llm.md
      - llm-local.md
      - coevolution.md
      - llm-teaching.md
      - llm-serving.md
      - web-game.md
  - Reference:
      - api.md
      - commands.md
      - config.md
      - formats.md
      - gin-rules.md
      - search.md
      - other-games.md
      - results.md
      - performance.md
      - study.md
      - architecture.md
      - glossary.md
