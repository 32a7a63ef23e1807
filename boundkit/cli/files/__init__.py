"""From a data file to features and labels: sources -> layout -> cells -> dataset."""
