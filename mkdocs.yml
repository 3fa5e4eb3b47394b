site_name: labelsieve
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

nav:
  - index.md
  - tutorial.md
  - How to: [audit.md, review.md, evaluate.md, models.md, streams.md, production.md, noise.md, stress.md, plan.md]
  - Reference: [commands.md, reference.md, input.md, formats.md, limits.md]
  - Background: [method.md, benchmarks.md, literature.md, architecture.md]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - attr_list
  - mkdocs-click
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            # The parser does not see the fields of a NamedTuple as its parameters.
            docstring_options: {warn_unknown_params: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_root_heading: true
            show_source: false
