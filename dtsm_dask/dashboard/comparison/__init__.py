"""The Compare view: the scores of a sweep, and the items of a selected score."""
