"""The verb that puts a model on the tool."""

VERBS = ()
