"""The numbers of a model that vary: by period, at random, or both."""
