"""General problems, given by transition functions and a list of actions in each state."""
