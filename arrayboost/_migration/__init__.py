"""Opens what earlier releases saved. No other package knows an old format or module name."""
