"""Campaigns, their store and reports, and the command line."""

# A database URL can hold a password, so it travels in the environment and not in arguments.
DATABASE_VARIABLE = "DEEPREL_DATABASE"
