"""Other projects' Gin Rummy engines as referees, to check grades that our own engine gives."""
