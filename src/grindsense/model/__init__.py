"""A trained model: what its file holds, and how it turns rows of features into estimates."""
