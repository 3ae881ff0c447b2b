"""The report as one HTML file, which also shows what each attempt did."""
