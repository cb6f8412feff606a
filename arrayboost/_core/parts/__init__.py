"""Trees over rows that lie in several parts. Only sums by bin, and a few extremes, leave one."""
