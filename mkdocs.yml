# Build with `mkdocs build`. It runs each page's code, and keeps the outputs in .notebook_cache/.
site_name: decision-zoo
site_description: Fast hierarchical Bayesian models of learning and decisions
strict: true
# So that the site can be read from a folder, without a server.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/hooks/assembly.py]
watch: [notebooks, README.md]

theme:
  name: material
  font: false  # the default fonts come from the network
  features: [content.code.copy, navigation.indexes, navigation.tabs, toc.integrate]
extra_css: [style.css]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_section_style: list
            extensions: [docs/hooks/doctests.py]
            heading_level: 3
            members: false
            preload_modules: [likelihoods]
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - admonition
  - attr_list
  - md_in_html
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial:
      - tutorial.md
      - choosing.md
      - glossary.md
  - Gallery:
      - notebooks/index.md
      - notebooks/quick_start.md
      - notebooks/valence_and_feedback.md
      - notebooks/accumulator_rivals.md
      - notebooks/credit_assignment.md
      - notebooks/patients_and_reliability.md
      - notebooks/recovery_study.md
      - notebooks/own_model.md
      - notebooks/wiener_in_pymc.md
  - Guide:
      - data.md
      - fitting.md
      - formulas.md
      - differences.md
      - additions.md
      - accumulators.md
      - convergence.md
      - races.md
      - anova.md
      - comparison.md
      - checks.md
      - recovery.md
      - plots.md
      - saving.md
      - command.md
      - cluster.md
      - cache.md
      - own-models.md
      - own-responses.md
      - own-tasks.md
      - likelihoods.md
      - migrating.md
      - hbayesdm.md
  - Tasks:
      - tasks/index.md
      - tasks/iowa.md
      - tasks/reversal.md
      - tasks/restless.md
      - tasks/selection.md
      - tasks/discounting.md
      - tasks/gambles.md
      - tasks/balloon.md
      - tasks/two-step.md
      - tasks/go-nogo.md
      - tasks/working-memory.md
      - tasks/adaptation.md
      - tasks/mood.md
      - tasks/ambiguity.md
      - tasks/described.md
      - tasks/peers.md
      - tasks/detection.md
      - tasks/aversive.md
      - tasks/ultimatum.md
      - tasks/sorting.md
      - tasks/cambridge.md
  - Models:
      - models/index.md  # a page for each card is added here
  - API: api.md
  - About:
      - evidence.md
      - papers.md
      - benchmarks.md
      - architecture.md
      - contributing.md
      - changelog.md
