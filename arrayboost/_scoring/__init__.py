"""From `scoring` to a metric, and from models' answers to their scores."""
