"""Search for Gin Rummy: `ismcts`, `flat` and `oracle`. docs/search.md is the manual."""
