"""The Explore view: queries on words, components, phrases and thematic fit."""
