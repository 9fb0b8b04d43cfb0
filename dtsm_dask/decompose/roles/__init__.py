"""Factorise the (subject, verb, object) tensor. docs/roles.md has the model.

``verbs`` reduces the events of each verb independently, so it runs on the workers. ``assembly``
combines those results, whose size is bounded by the vocabulary, into ``factors.RoleFactors``.
"""
