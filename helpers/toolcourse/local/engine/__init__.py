"""Tokens in, likeliest next tokens out. The only code that imports torch."""
