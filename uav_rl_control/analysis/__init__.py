"""From a bag to a flight record, its metrics and its report."""
