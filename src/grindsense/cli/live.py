"""The verbs that work on a stream."""

VERBS = ()
