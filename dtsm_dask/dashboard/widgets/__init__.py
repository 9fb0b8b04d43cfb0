"""Cards, controls, plots and HTML rendering that all views use."""
