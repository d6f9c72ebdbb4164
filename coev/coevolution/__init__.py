"""A network and a language model that train against each other, round by round."""
