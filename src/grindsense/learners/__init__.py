"""The learners. Each fits one member of a blend to some rows of a problem."""
