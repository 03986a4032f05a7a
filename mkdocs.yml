site_name: mixreg
theme: readthedocs
nav:
  - Quick start: index.md
  - Methods: [mixtures.md, densities.md, hierarchical.md, kmeans.md, latent-classes.md, classifiers.md]
  - Working with data: [files.md, command-line.md, assessment.md, model-files.md, large-data.md, datasets.md]
  - Coming from elsewhere: switching.md
  - Evidence: [validation.md, differences-from-r.md, gallery.md, performance.md]
  - Extending: [plugins.md, architecture.md, api.md]
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., plugins, validation]
          options:
            docstring_style: null
            extensions: [scripts/api_docstrings.py]
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            merge_init_into_class: true
            inherited_members: true
            heading_level: 3
            filters: ["!^_", "!^(read_|remember_|match_columns|set_labels|to_model_units)"]
