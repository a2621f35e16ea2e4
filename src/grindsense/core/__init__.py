"""The nouns of the field, and what every layer needs: errors, atomic files, threads."""
