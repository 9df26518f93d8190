"""The widgets that belong to one lesson, or that keep a learner's work."""
