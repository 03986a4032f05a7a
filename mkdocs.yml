site_name: mixreg
theme: readthedocs
extra_css: [site.css]
nav:
  - Quick start: index.md
  - study.md
  - switching.md
  - r.md
  - notebooks.md
  - Methods: [mixtures.md, densities.md, hierarchical.md, kmeans.md, medoids.md, latent-classes.md, families.md, regressions.md, growth.md, inference.md, classifiers.md]
  - Working with data: [files.md, command-line.md, reports.md, assessment.md, model-files.md, r-objects.md, large-data.md, datasets.md]
  - Evidence: [validation.md, differences-from-r.md, platforms.md, gallery.md, performance.md]
  - Reference: [api.md, plugins.md, architecture.md]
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
            docstring_style: numpy
            docstring_section_style: list
            extensions: [scripts/api_docstrings.py]
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            inherited_members: true
            heading_level: 3
            # What only a subclass or a plugin needs is listed once, under the base classes.
            filters:
              - "!^(_|read_|remember_|match_columns|set_labels|to_model_units|training_)"
              - "!^(row_attributes|state_version|upgraded_state|saved_summary|plots)$"
              - "!^(adopt|grow|grow_each|metric_phrase|metric_notes|keeps_sides|model_table|class_codes_at|class_index|model_index)$"
              - "!^(mixture|is_sampled|on_sample|predict_chunks|labeller)$"
              - "!^(learns_from_unlabelled|leave_one_out_up_to|citation)$"
