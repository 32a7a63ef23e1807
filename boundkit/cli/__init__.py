"""The boundkit command. A command module imports heavy libraries only when it runs, so that --help is instant."""
