site_name: DCNiOS
site_description: Turn one YAML file into a running Apache NiFi flow
site_dir: build/site
use_directory_urls: false
hooks: [manual/site.py]

# A broken link or anchor stops the build.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  icon: {logo: material/transit-connection-variant}
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.tabs, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey}
extra: {generator: false}
extra_css: [site.css]

plugins:
  - search: {separator: '[\s\-,:!=\[\]()"/.`]+'}

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # Headings get the anchors that they have on GitHub, so a link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

# A folder stands for those of its pages that are not listed.
nav:
  - Start: [index.md, start/install.md, start/tutorial.md, start/concepts.md, start/]
  - How to:
      - how-to/dcache-to-oscar.md
      - how-to/partner-file.md
      - how-to/pull.md
      - how-to/import-flow.md
      - how-to/run-jobs.md
      - how-to/deploy-from-ci.md
      - how-to/plugin.md
      - how-to/
  - Guides:
      - guides/workflow-file.md
      - guides/records.md
      - guides/expressions.md
      - guides/bad-records.md
      - guides/testing.md
      - guides/projects.md
      - guides/
  - Operate:
      - operate/deploy.md
      - operate/change.md
      - operate/failures.md
      - operate/monitor.md
      - operate/secure.md
      - operate/back-up.md
      - operate/upgrade.md
      - operate/troubleshoot.md
      - operate/
  - Reference:
      - reference/index.md
      - reference/workflow.md
      - Sources: [reference/sources/]
      - Alterations: [reference/alterations/]
      - Destinations: [reference/destinations/]
      - NiFi flows (generic): reference/generic.md
      - Called workflows: reference/subworkflow.md
      - reference/shared-keys.md
      - Formats: [reference/formats/index.md, reference/formats/]
      - reference/commands.md
      - reference/functions.md
      - reference/limits.md
      - reference/
  - Background:
      - background/guarantees.md
      - background/benchmarks.md
      - background/comparison.md
      - background/
      - Changelog: repository/CHANGELOG.md
      - Contributing: repository/CONTRIBUTING.md
not_in_nav: /repository/
