"""The ways in which a language model gets better. An improver is a function of one `Lesson`."""
