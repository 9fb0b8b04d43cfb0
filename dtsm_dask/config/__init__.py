"""Settings, recipes, defaults and method declarations."""
