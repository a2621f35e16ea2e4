"""`evaluate`: stored models on new labelled data, beside what training promised."""
