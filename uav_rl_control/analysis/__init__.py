"""From a bag or a ULog to a flight record, its findings, its figures and its report."""
