"""Finding the stretches of a recording that matter: contact, passes and their phases."""
