"""Back ends, cassettes and the spending cap: the only code that reaches a model."""
