"""Who the learner plays next: the schedule, the pool of past selves, and the draw between them."""
