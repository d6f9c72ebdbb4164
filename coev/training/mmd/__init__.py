"""The learner for equilibria: self-play in which every seat learns, held by a magnet."""
