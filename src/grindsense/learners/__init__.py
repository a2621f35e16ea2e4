"""Each learner is a function of a problem, its training rows and the preset's entry, which gives a member."""
