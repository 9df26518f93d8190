"""Notebook 13: from symptom to surface."""
