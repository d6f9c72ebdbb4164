"""Small parts that every layer uses: errors, files, settings, seeds and compilation."""
