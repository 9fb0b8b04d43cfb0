"""Language-specific resources: lemmas, stems, tags and stop words."""
