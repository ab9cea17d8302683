# `mkdocs serve` shows the manual, and `mkdocs build --strict` writes it to site/.
site_name: deskcheck
site_description: Does a language model follow what code does when it runs?
use_directory_urls: false # so that site/ can be read from a disk
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false # the theme would fetch its fonts from another host
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

# Only what a git host also renders.
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Checkpoints: guides/checkpoint.md
      - A hosted model: guides/hosted.md
      - Your repository: guides/repository.md
      - A cluster: guides/cluster.md
      - Training: guides/training.md
  - Reference:
      - Running:
          - sweeps.md
          - models.md
          - hosted.md
          - costs.md
          - prompts.md
          - tools.md
          - python.md
      - Data:
          - datasets.md
          - mining.md
          - values.md
          - languages.md
      - Studies:
          - state.md
          - tiers.md
          - robustness.md
          - exceptions.md
          - consistency.md
          - hunt.md
          - vm.md
          - machine.md
          - papers.md
          - small-model.md
      - Grading and diagnosis:
          - grading.md
          - score.md
          - diagnosis.md
          - review.md
          - repair.md
      - Results:
          - viewer.md
          - report.md
          - figures.md
          - store.md
          - views.md
          - cookbook.md
          - statistics.md
          - traces.md
          - export.md
      - Training:
          - checkpoints.md
          - tracking.md
          - questions.md
          - rewards.md
      - Operating:
          - cluster.md
          - scheduling.md
          - sandbox.md
          - faults.md
          - speed.md
          - architecture.md
